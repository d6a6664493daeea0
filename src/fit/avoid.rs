//! Moves hands and forearms out of the body.

use super::goals::Goals;
use crate::plan::{AvoidBody, Plan, Recipe};

impl Goals<'_> {
    pub(super) fn avoid_body(&mut self, _plan: &Plan, _recipe: &Recipe, _op: &AvoidBody) {}
}
