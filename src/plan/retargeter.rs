//! A stack of ops, as a file that a user can tune.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};
use crate::settings::ops::{self, HandGoals, RetargetOp};
use crate::settings::{FORMAT_VERSION, read_toml};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Retargeter {
    version: Option<u32>,
    /// IK rigs, relative to this file. Without them, chains are found from the skeletons and every limb has a goal.
    pub(crate) source_rig: Option<PathBuf>,
    pub(crate) target_rig: Option<PathBuf>,
    #[serde(default)]
    pub(crate) ops: Vec<RetargetOp>,
}

impl Retargeter {
    /// The default stack. With `hands`, the arms are solved too.
    pub(crate) fn new(hands: Option<HandGoals>) -> Self {
        let own_hands =
            |op| if matches!(op, RetargetOp::HandGoals(_)) { hands.map(RetargetOp::HandGoals) } else { Some(op) };
        let ops = RetargetOp::default_stack().into_iter().filter_map(own_hands).collect();
        Self { version: Some(FORMAT_VERSION), source_rig: None, target_rig: None, ops }
    }

    /// Adds the solver and its default terms, unless the stack has its own.
    pub(super) fn with_whole_body(mut self) -> Self {
        if self.whole_body().is_none() {
            let is_solver = |op: &RetargetOp| op.is_term() || matches!(op, RetargetOp::WholeBody(_));
            self.ops.extend(RetargetOp::whole_body_stack().into_iter().filter(is_solver));
        }
        self
    }

    pub(crate) fn load(path: &Path) -> Result<Self> {
        let mut retargeter: Self = read_toml(path)?;
        retargeter.check().map_err(|error| error.in_file(path))?;
        for file in [&mut retargeter.source_rig, &mut retargeter.target_rig].into_iter().flatten() {
            *file = crate::storage::resolve(path.parent().unwrap_or(Path::new("")), file);
        }
        Ok(retargeter)
    }

    /// This retargeter's IK rigs, with another stack.
    pub(super) fn with_ops(self, ops: Vec<RetargetOp>) -> Result<Self> {
        let retargeter = Self { ops, ..self };
        retargeter.check().map(|()| retargeter).map_err(|error| error.prefixed("in `ops`, "))
    }

    /// The target joints that `hold` ops name.
    pub(super) fn held_names(&self) -> impl Iterator<Item = &String> {
        let holds = self.ops.iter().filter_map(|op| if let RetargetOp::Hold(hold) = op { Some(hold) } else { None });
        holds.flat_map(|hold| [&hold.joint].into_iter().chain(&hold.to))
    }

    fn check(&self) -> Result<()> {
        const MEND: &str =
            "add [[ops]] tables for `pelvis_motion` and `fk_chains`, or start again from `rigshift rig create`";
        if self.ops.is_empty() {
            return Err(Error::settings(format!(
                "the stack of ops is empty, so every clip would come out at rest; {MEND}"
            )));
        }
        let translates =
            self.pelvis_motion().is_some_and(|motion| motion.horizontal_scale > 0.0 || motion.vertical_scale > 0.0);
        if !translates && self.fk_chains().is_none() {
            return Err(Error::settings(format!(
                "no op in the stack can move the target, so every clip would come out at rest; {MEND}"
            )));
        }
        if self.ops.iter().any(RetargetOp::sets_goals) && self.ik_chains().is_none() {
            return Err(Error::settings("the stack sets goals but has no `ik_chains` op to meet them; add one"));
        }
        if self.ops.iter().any(RetargetOp::is_term) && self.whole_body().is_none() {
            return Err(Error::settings(
                "the stack has terms of the solver but no `whole_body` op to weigh them; add one",
            ));
        }
        for (index, step) in self.ops.iter().enumerate() {
            let is_repeat =
                self.ops[..index].iter().any(|earlier| std::mem::discriminant(earlier) == std::mem::discriminant(step));
            let checked = match is_repeat && !matches!(step, RetargetOp::Pin(_) | RetargetOp::Hold(_)) {
                true => Err(Error::settings("only `pin` and `hold` may be in the stack twice")),
                false => step.check(),
            };
            checked.map_err(|error| error.prefixed(format!("op {}: ", index + 1)))?;
        }
        Ok(())
    }
}

/// For each kind of op that a stack has once, a method that finds it.
macro_rules! finders {
    ($($method:ident: $op:ident),*) => {
        impl Retargeter {$(
            pub(crate) fn $method(&self) -> Option<ops::$op> {
                self.ops.iter().find_map(|step| if let RetargetOp::$op(op) = step { Some(*op) } else { None })
            }
        )*}
    };
}
finders!(pelvis_motion: PelvisMotion, fk_chains: FkChains, foot_planting: FootPlanting, ik_chains: IkChains);
finders!(ground: Ground, self_contact: SelfContact, grip: Grip, no_penetration: NoPenetration, whole_body: WholeBody);
