//! Writes a module: its header, its symbols and its data.

mod function;
mod inst;
mod names;
mod printer;
mod sites;

use alloc::string::{String, ToString};
use core::fmt::{self, Display, Formatter};

pub use self::function::Parts;
use self::names::{Name, Quoted, linkage};
use self::printer::Printer;
use super::VERSION;
use super::spelling::SYSTEMS;
use crate::aarch64::Abi;
use crate::editable::{Body, Data, Definition, Frozen, Module, Symbol};
use crate::{Allocation, Function};

/// The text of a whole module.
pub fn print(module: &Module) -> String {
    let mut text = print_declarations(module);
    text.extend(module.functions().map(|(symbol, body)| function_text(module, symbol, body, None)));
    text
}

/// The text of a module without its functions, which [`print_allocated`] can then append.
pub fn print_declarations(module: &Module) -> String {
    fmt::from_fn(|f| declarations(f, module)).to_string()
}

/// The text of the function `symbol` of `module`, with where its values went and what was inserted.
pub fn print_allocated(
    module: &Module,
    symbol: Symbol,
    frozen: &Frozen,
    allocation: &Allocation,
) -> String {
    function_text(module, symbol, frozen.body(), Some(allocation))
}

/// A whole file that holds any flat function, its register file, and perhaps its allocation.
///
/// [`parse_function`](super::parse_function) gives both back equal, except that ranges of
/// instructions are cut off at the function's end.
pub fn print_function(function: &Function, allocation: Option<&Allocation>) -> String {
    let mut module = Module::new(Abi::default());
    let mut text = print_declarations(&module);
    let symbol = module.declare("function");
    text += &function_text(&module, symbol, &function.into(), allocation);
    text
}

/// The pieces of the text of `body`, whose symbols are those of `module`.
pub fn print_parts(module: &Module, body: &Body) -> Parts {
    Printer::new(&mut String::new(), module, body, None).parts().expect("a string takes any text")
}

fn function_text(
    module: &Module,
    symbol: Symbol,
    body: &Body,
    allocation: Option<&Allocation>,
) -> String {
    let mut text = String::new();
    Printer::new(&mut text, module, body, allocation)
        .function(symbol)
        .expect("a string takes any text");
    text
}

fn declarations(f: &mut Formatter, module: &Module) -> fmt::Result {
    writeln!(f, "rir {VERSION}\ntarget aarch64-{}", SYSTEMS.word(module.abi()))?;
    if !module.pinned().is_empty() {
        writeln!(f, "pinned {}", module.pinned())?;
    }
    let mut gap = "\n";
    for symbol in module.symbols() {
        let name = Name(module.name(symbol));
        match module.definition(symbol) {
            Definition::External => writeln!(f, "{gap}extern @{name}")?,
            Definition::Data(data) => {
                let keyword = if data.writable { "data" } else { "rodata" };
                writeln!(
                    f,
                    "{gap}{}{keyword} @{name} {}",
                    linkage(module, symbol),
                    contents(data)
                )?;
            }
            Definition::Function(_) => continue,
        }
        gap = "";
    }
    Ok(())
}

fn contents(data: &Data) -> impl Display {
    fmt::from_fn(|f| {
        write!(f, "size {} align {}", data.size, data.align)?;
        if data.bytes.is_empty() { Ok(()) } else { write!(f, " = {}", Quoted(&data.bytes)) }
    })
}
