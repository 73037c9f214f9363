//! Shows the input on which a property failed.

use regsplit_machine_ir::Function;
use regsplit_machine_ir::text::print_function;

/// Prints its input in a form that replays, if a panic drops it.
pub(crate) enum Witness<'a> {
    Function(&'a Function),
    #[cfg(feature = "full")]
    Text(&'a str),
}

impl Drop for Witness<'_> {
    fn drop(&mut self) {
        match self {
            _ if !std::thread::panicking() => {}
            Self::Function(function) => eprintln!("{}", print_function(function, None)),
            #[cfg(feature = "full")]
            Self::Text(text) => eprintln!("{text}"),
        }
    }
}
