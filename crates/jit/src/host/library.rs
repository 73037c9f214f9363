//! The part of the C library that programs can count on.

use std::io::Write;
use std::sync::Arc;

use regsplit_sim::{Arg, Fault, HostCall};

use super::{Import, Imports, printf};

/// Defines C's functions on doubles by Rust's.
macro_rules! define_math {
    ($imports:ident: $($name:ident($($arg:ident),+) = $value:expr;)*) => {$(
        extern "C" fn $name($($arg: f64),+) -> f64 {
            $value
        }
        $imports.define(stringify!($name), $name as extern "C" fn($($arg: f64),+) -> f64);
    )*};
}

/// The address of a function of this process's C library. Only Unix runs native code, so
/// elsewhere any address of its own will do.
macro_rules! native {
    ($name:ident) => {{
        #[cfg(unix)]
        let address = libc::$name as *const () as u64;
        #[cfg(not(unix))]
        let address = stringify!($name).as_ptr() as u64;
        address
    }};
}

impl Imports {
    /// `printf`, `puts` and `putchar`; and `sin`, `cos`, `tan`, `atan`, `atan2`, `exp`, `log`, `pow`,
    /// `fmod` and `sqrt`.
    pub fn c_library() -> Self {
        let mut imports = Self::new();
        define_math! { imports:
            sin(x) = x.sin();
            cos(x) = x.cos();
            tan(x) = x.tan();
            atan(x) = x.atan();
            atan2(y, x) = y.atan2(x);
            exp(x) = x.exp();
            log(x) = x.ln();
            pow(x, y) = x.powf(y);
            fmod(x, y) = x % y;
            sqrt(x) = x.sqrt();
        }
        imports.define_printer("printf", native!(printf), |call| {
            printf::format(call).map(|text| (text.len() as i32, text))
        });
        imports.define_printer("puts", native!(puts), |call| {
            let address = call.next_address()?;
            let line = [call.memory().read_c_string(address)?, b"\n"].concat();
            Ok((line.len() as i32, line))
        });
        imports.define_printer("putchar", native!(putchar), |call| {
            call.next_i32().map(|code| (code & 0xff, vec![code as u8]))
        });
        imports
    }

    /// Defines a function whose simulated form, `render`, gives its result and what it prints.
    fn define_printer(
        &mut self,
        name: &str,
        address: u64,
        render: impl Fn(&mut HostCall) -> Result<(i32, Vec<u8>), Fault> + Send + Sync + 'static,
    ) {
        let simulated = Arc::new(move |call: &mut HostCall, output: &mut dyn Write| {
            let (result, text) = render(call)?;
            output
                .write_all(&text)
                .map_err(|error| Fault::Host(format!("cannot print: {error}")))?;
            Ok(Some(Arg::I32(result)))
        });
        self.0.insert(name.into(), Import { address, simulated });
    }
}
