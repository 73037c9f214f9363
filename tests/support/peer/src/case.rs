//! One function in the types of both crates.

use crate::{Error, cross};

/// A function and its machine, stored in the same way for each crate.
#[derive(Debug)]
pub struct Case {
    /// For the drop-in.
    pub ours: dropin::serialize::SerializableFunction,
    /// For the published crate.
    pub theirs: published::serialize::SerializableFunction,
}

impl Case {
    /// Copies a function that is written against the drop-in.
    pub fn from_dropin(func: &impl dropin::Function, env: dropin::MachineEnv) -> Self {
        let ours = dropin::serialize::SerializableFunction::new(func, env);
        Self { theirs: cross(&ours), ours }
    }

    /// Copies a function that is written against the published crate.
    pub fn from_published(func: &impl published::Function, env: published::MachineEnv) -> Self {
        let theirs = published::serialize::SerializableFunction::new(func, env);
        Self { ours: cross(&theirs), theirs }
    }

    /// The number of instructions.
    pub fn inst_count(&self) -> usize {
        dropin::Function::num_insts(&self.ours)
    }

    /// Puts `output` through both checkers.
    pub fn check(&self, output: &dropin::Output) -> Result<(), Error> {
        self.check_ours(output).and_then(|()| self.check_theirs(output))
    }

    /// Puts `output` through regsplit's checker.
    pub fn check_ours(&self, output: &dropin::Output) -> Result<(), Error> {
        let mut checker = dropin::checker::Checker::new(&self.ours, self.ours.machine_env());
        checker.prepare(output);
        checker.run().map_err(|error| Error(format!("regsplit's checker: {error}")))
    }

    /// Puts `output` through the published checker.
    pub fn check_theirs(&self, output: &dropin::Output) -> Result<(), Error> {
        let mut checker = published::checker::Checker::new(&self.theirs, self.theirs.machine_env());
        checker.prepare(&cross(output));
        checker.run().map_err(|errors| Error(format!("the published checker: {errors:?}")))
    }
}
