//! Reads and changes the frames of running functions.

use alloc::vec::Vec;

use super::exit_frame;
use super::table::{CodeSite, Place, StateValue};
use crate::PReg;
use crate::aarch64::x;

/// The memory that compiled code runs in. Every address is a multiple of 8.
pub trait Memory {
    /// Why an access failed.
    type Error;

    /// The eight bytes at `address`.
    fn load(&self, address: u64) -> Result<u64, Self::Error>;

    /// Sets them.
    fn store(&mut self, address: u64, bits: u64) -> Result<(), Self::Error>;
}

/// A compiled function that is waiting in a call or at a side exit.
///
/// Methods that take a site need the one [returning to](super::SiteTable::returning_to) the frame's
/// return address. Those that reach a register panic in a frame that is waiting in a call.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Frame {
    return_address: u64,
    frame_pointer: u64,
    /// The address around which the exit stub keeps the registers.
    saved: Option<u64>,
}

impl Frame {
    /// A function that made a call, by what x30 and x29 held then.
    pub fn new(return_address: u64, frame_pointer: u64) -> Self {
        Self { return_address, frame_pointer, saved: None }
    }

    /// The function that made the call whose callee has its frame record at `record`.
    pub fn of_call<M: Memory>(record: u64, memory: &M) -> Result<Self, M::Error> {
        Ok(Self::new(memory.load(record.wrapping_add(8))?, memory.load(record)?))
    }

    /// The function that took a side exit, by the argument of the stub's handler.
    pub fn of_exit<M: Memory>(saved: u64, memory: &M) -> Result<Self, M::Error> {
        Ok(Self { saved: Some(saved), ..Self::of_call(saved, memory)? })
    }

    /// Where the function goes on.
    pub fn return_address(self) -> u64 {
        self.return_address
    }

    /// Its x29.
    pub fn frame_pointer(self) -> u64 {
        self.frame_pointer
    }

    /// This frame and those of its callers, for as long as `is_compiled` holds of their return
    /// addresses.
    pub fn stack<M: Memory>(
        mut self,
        memory: &M,
        mut is_compiled: impl FnMut(u64) -> bool,
    ) -> Result<Vec<Self>, M::Error> {
        let mut frames = Vec::new();
        while is_compiled(self.return_address) {
            frames.push(self);
            self = Self::of_call(self.frame_pointer, memory)?;
        }
        Ok(frames)
    }

    /// The address of `place`; `None` for a constant.
    pub fn address(self, place: Place) -> Option<u64> {
        match place {
            Place::Register(reg) => Some(self.address_of(reg)),
            Place::Frame(offset) => Some(self.frame_pointer.wrapping_add_signed(offset.into())),
            Place::Constant(_) => None,
        }
    }

    fn address_of(self, reg: PReg) -> u64 {
        let saved = self.saved.expect("only a frame at a side exit has registers");
        saved.wrapping_add_signed(exit_frame::offset(reg).into())
    }

    /// All bytes of one state value, extended with zeros.
    pub fn read<M: Memory>(self, value: StateValue, memory: &M) -> Result<u128, M::Error> {
        if let Place::Constant(bits) = value.place {
            return Ok(bits.into());
        }
        let address = self.address(value.place).unwrap_or_default();
        let low = memory.load(address & !7)? >> (8 * (address & 7));
        Ok(match value.bytes {
            bytes @ ..8 => (low & ((1 << (8 * bytes)) - 1)).into(),
            8 => low.into(),
            _ => u128::from(memory.load(address.wrapping_add(8))?) << 64 | u128::from(low),
        })
    }

    /// The state values of `site`. Of a vector, that is the low half; [`Frame::read`] gives both.
    pub fn state<M: Memory>(self, site: &CodeSite, memory: &M) -> Result<Vec<u64>, M::Error> {
        site.state.iter().map(|&value| Ok(self.read(value, memory)? as u64)).collect()
    }

    /// Replaces each reference of `site` by what `forward` makes of it, and moves each derived
    /// pointer by as much as its base.
    pub fn relocate<M: Memory>(
        self,
        site: &CodeSite,
        memory: &mut M,
        mut forward: impl FnMut(&mut M, u64) -> Result<u64, M::Error>,
    ) -> Result<(), M::Error> {
        let roots = site.roots.iter().flatten();
        let derived =
            roots.clone().filter_map(|root| self.address(root.place).zip(self.address(root.base?)));
        // In between, a derived pointer is its distance from its base.
        let combine = |memory: &mut M, with_base: fn(u64, u64) -> u64| {
            derived.clone().try_for_each(|(pointer, base)| {
                memory.store(pointer, with_base(memory.load(pointer)?, memory.load(base)?))
            })
        };
        combine(memory, u64::wrapping_sub)?;
        for address in
            roots.filter(|root| root.base.is_none()).filter_map(|it| self.address(it.place))
        {
            let old = memory.load(address)?;
            let new = forward(memory, old)?;
            memory.store(address, new)?;
        }
        combine(memory, u64::wrapping_add)
    }

    /// The low eight bytes that `reg` held at the side exit: one of x0-x29 and v0-v31.
    pub fn register<M: Memory>(self, reg: PReg, memory: &M) -> Result<u64, M::Error> {
        memory.load(self.address_of(reg))
    }

    /// Sets the low eight bytes that `reg` holds once the handler returns: a pinned register, or
    /// after a guard one that carries a result.
    pub fn set_register<M: Memory>(
        self,
        reg: PReg,
        memory: &mut M,
        bits: u64,
    ) -> Result<(), M::Error> {
        memory.store(self.address_of(reg), bits)
    }

    /// Sets the integer that the function returns after a guard.
    pub fn set_result<M: Memory>(self, memory: &mut M, bits: u64) -> Result<(), M::Error> {
        self.set_register(x(0), memory, bits)
    }
}
