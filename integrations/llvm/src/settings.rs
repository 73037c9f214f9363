//! The plug-in's options. They are environment variables, which reach clang and the linker alike.

use std::path::PathBuf;

use regsplit_greedy::Effort;
use regsplit_machine_ir::PReg;

#[derive(Default)]
pub(crate) struct Settings {
    pub(crate) lowering: regsplit_llvm::Options,
    pub(crate) allocation: regsplit_greedy::Options,
    /// The folder that gets each function as `.rir`.
    pub(crate) dump: Option<PathBuf>,
    /// The file to which each module's counters are appended.
    pub(crate) stats: Option<PathBuf>,
}

impl Settings {
    /// Reads the variables, or says which one is wrong.
    pub(crate) fn from_environment() -> Result<Self, String> {
        let variable = |name| std::env::var_os(name).filter(|value| !value.is_empty());
        let text = |name| variable(name).map(|value| value.to_string_lossy().into_owned());
        let mut settings = Self {
            dump: variable("REGSPLIT_DUMP").map(PathBuf::from),
            stats: variable("REGSPLIT_STATS").map(PathBuf::from),
            ..Self::default()
        };
        if let Some(text) = text("REGSPLIT_REGS") {
            let count = text.parse().ok().filter(|count| (1..=PReg::PER_BANK).contains(count));
            let wrong =
                || format!("REGSPLIT_REGS is `{text}`, and must be 1 to {}", PReg::PER_BANK);
            settings.lowering.regs = Some(count.ok_or_else(wrong)?);
        }
        settings.allocation.effort = match text("REGSPLIT_EFFORT").as_deref() {
            None | Some("full") => Effort::Full,
            Some("low") => Effort::Low,
            Some(text) => {
                return Err(format!("REGSPLIT_EFFORT is `{text}`, and must be full or low"));
            }
        };
        settings.allocation.region_splitting = variable("REGSPLIT_NO_REGION_SPLITTING").is_none();
        settings.lowering.peepholes = variable("REGSPLIT_NO_PEEPHOLES").is_none();
        Ok(settings)
    }
}
