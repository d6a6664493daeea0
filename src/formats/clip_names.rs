//! The names of the clips in one file.

use std::collections::HashMap;

/// Each name that is taken, with the last number that was tried after it.
#[derive(Clone, Debug, Default)]
pub(super) struct ClipNames(HashMap<String, u64>);

impl ClipNames {
    pub(super) fn new(taken: impl Iterator<Item = String>) -> Self {
        Self(taken.map(|name| (name, 1)).collect())
    }

    /// Takes `name`, or else the first of `name_2`, `name_3`, ... that is free.
    pub(super) fn claim(&mut self, name: &str) -> String {
        let mut free = name.to_owned();
        if let Some(mut number) = self.0.get(name).copied() {
            while self.0.contains_key(&free) {
                number += 1;
                free = format!("{name}_{number}");
            }
            self.0.insert(name.to_owned(), number);
        }
        self.0.insert(free.clone(), 1);
        free
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_taken_name_gets_the_first_free_number() {
        let mut names = ClipNames::new(["a".to_owned(), "a_3".to_owned()].into_iter());
        assert_eq!(["a", "a", "b", "a_2", "a"].map(|name| names.claim(name)), ["a_2", "a_4", "b", "a_2_2", "a_5"]);
    }
}
