//! Moves hands and forearms out of the body.

use super::goals::Goals;
use crate::plan::{AvoidBody, Recipe};

impl Goals<'_> {
    pub(super) fn avoid_body(&mut self, _recipe: &Recipe, _op: &AvoidBody) {}
}
