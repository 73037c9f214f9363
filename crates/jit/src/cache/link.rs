//! Puts functions and data into a cache, and leads calls elsewhere.
//!
//! A call reaches any part of the cache. For an address outside, it goes through a veneer, which all
//! calls to that address share. So every call is one instruction, and one store changes its target.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::sync::Arc;

use regsplit_emit::{Program, Relocation};
use regsplit_machine_ir::aarch64::{MachineInst, Opcode, Reloc, x};
use regsplit_machine_ir::editable::Data;

use super::CacheError;
use super::contents::{Contents, FunctionInfo, Info, Kind, Link};
use crate::CompiledFunction;

/// Where a veneer keeps its target.
const VENEER_LITERAL: u64 = 8;

/// `ldr x16, target; br x16`. Any call may destroy x16.
fn veneer_code(target: u64) -> Vec<u8> {
    let word = |opcode, distance| {
        let inst = MachineInst::new(opcode, &[x(16)], &[]);
        let word = inst.and_then(|inst| inst.with_target(distance).encode());
        word.expect("a veneer can be encoded").to_le_bytes()
    };
    let code = [word(Opcode::LDR_X_LIT, VENEER_LITERAL as i64), word(Opcode::TAIL_BR, 0)];
    [code.as_flattened(), &target.to_le_bytes()].concat()
}

impl Contents {
    pub(super) fn add_data(&mut self, name: &str, data: &Data) -> Result<Arc<Info>, CacheError> {
        let is_aligned = data.align.is_power_of_two() && data.align <= Program::MAX_ALIGN;
        if !is_aligned || data.bytes.len() > data.size as usize {
            return Err(CacheError::BadData(name.into()));
        }
        let extent = [data.size, data.align].map(u64::from);
        let info = self.insert(name, Kind::Data, extent, data.writable)?;
        // SAFETY: the item is new.
        unsafe { self.arena.write(info.range.start, &data.bytes) };
        Ok(info)
    }

    /// Places and links `functions`, which may refer to one another, and appends them to `added`.
    /// Even after an error, those are the caller's to give handles to, or to collect.
    pub(super) fn add_functions(
        &mut self,
        functions: &[&CompiledFunction],
        keeps_source: bool,
        added: &mut Vec<Arc<Info>>,
    ) -> Result<(), CacheError> {
        for &function in functions {
            let source = keeps_source.then(|| function.source_map());
            let (abi, code) = (function.abi, function.code());
            let kind = Kind::Function(FunctionInfo { abi, sites: code.sites().clone(), source });
            let extent = [code.bytes().len() as u64, code.align().into()];
            added.push(self.insert(function.name(), kind, extent, false)?);
        }
        let own_names =
            BTreeMap::from_iter(added.iter().map(|info| (&*info.name, info.range.start)));
        for (function, info) in functions.iter().zip(&*added) {
            self.link(function, info.range.start, &own_names)?;
            self.arena.publish(info.range.clone()).map_err(CacheError::Memory)?;
        }
        Ok(())
    }

    fn link(
        &mut self,
        function: &CompiledFunction,
        start: u64,
        own_names: &BTreeMap<&str, u64>,
    ) -> Result<(), CacheError> {
        let mut bytes = Cow::from(function.code().bytes());
        for &Relocation { offset, kind, target, .. } in function.code().relocations() {
            let name = function.name_of(target.symbol);
            let names = || (function.name().into(), name.into());
            let own = (target.symbol == function.symbol).then_some(&start);
            let Some(&symbol) =
                own.or_else(|| own_names.get(name)).or_else(|| self.names.get(name))
            else {
                let (function, symbol) = names();
                return Err(CacheError::Unresolved { function, symbol });
            };
            let place = start + u64::from(offset);
            let address = self.refer(start, place, kind, symbol, target.addend.into())?;
            let word =
                bytes.to_mut()[offset as usize..].first_chunk_mut().expect("it is in the code");
            let Some(patched) = kind.patch(u32::from_le_bytes(*word), place, address) else {
                let (function, symbol) = names();
                return Err(CacheError::OutOfReach { function, symbol });
            };
            *word = patched.to_le_bytes();
        }
        // SAFETY: the item is new.
        unsafe { self.arena.write(start, &bytes) };
        Ok(())
    }

    /// The address that the instruction at `place` in `user` must hold, to refer to `symbol` plus
    /// `addend`. What lies there is kept alive.
    fn refer(
        &mut self,
        user: u64,
        place: u64,
        kind: Reloc,
        symbol: u64,
        addend: i64,
    ) -> Result<u64, CacheError> {
        let (is_call, holder) =
            (matches!(kind, Reloc::Call26 | Reloc::Jump26), self.holder(symbol)?);
        let address = symbol.wrapping_add_signed(addend);
        if kind.is_got() || is_call && kind.patch(0, place, address).is_none() {
            let veneer = self.veneer(address, holder)?;
            self.add_link(user, Link { place, target: veneer, is_call });
            return Ok(if is_call { veneer } else { veneer + VENEER_LITERAL });
        }
        if let Some(target) = holder {
            self.add_link(user, Link { place, target, is_call: is_call && address == target });
        }
        Ok(address)
    }

    /// The start of the item that `address` lies in; `None` if it is outside the cache.
    fn holder(&self, address: u64) -> Result<Option<u64>, CacheError> {
        let is_inside =
            self.arena.code.contains(&address) || self.arena.variables.contains(&address);
        match self.find(address) {
            None if is_inside => Err(CacheError::Dangling(address)),
            found => Ok(found.map(|info| info.range.start)),
        }
    }

    fn veneer(&mut self, target: u64, holder: Option<u64>) -> Result<u64, CacheError> {
        if let Some(&start) = self.veneers.get(&target) {
            return Ok(start);
        }
        let code = veneer_code(target);
        let info = self.insert("a veneer", Kind::Veneer(target), [code.len() as u64, 8], false)?;
        let start = info.range.start;
        // SAFETY: the item is new.
        unsafe { self.arena.write(start, &code) };
        if let Err(error) = self.arena.publish(info.range.clone()) {
            self.collect(vec![start]);
            return Err(CacheError::Memory(error));
        }
        self.veneers.insert(target, start);
        holder
            .inspect(|&target| self.add_link(start, Link { place: start, target, is_call: false }));
        Ok(start)
    }

    /// Leads the `bl` or `b` at `place` in `user` to `target`, while other threads may be running it.
    pub(super) fn redirect(
        &mut self,
        user: u64,
        place: u64,
        target: u64,
    ) -> Result<(), CacheError> {
        let had_link = self.item(user).links.iter().any(|link| link.place == place);
        let address = self.refer(user, place, Reloc::Call26, target, 0)?;
        let word =
            self.arena.word(place).and_then(|word| Reloc::Call26.patch(word, place, address));
        self.arena.store_word(place, word.expect("a call reaches all of the cache"));
        self.arena.publish(place..place + 4).map_err(CacheError::Memory)?;
        // Only now can no new call reach the old target. Its link is the first of the two.
        if had_link {
            self.remove_link(user, place);
        }
        Ok(())
    }

    /// Leads every call of the function at `old` to the one at `new`.
    pub(super) fn redirect_all(&mut self, old: u64, new: u64) -> Result<(), CacheError> {
        for user in Vec::from_iter(self.item(old).users.keys().copied()) {
            let calls =
                self.item(user).links.iter().filter(|link| link.is_call && link.target == old);
            // The new function calls the old one only if it means to.
            let places = Vec::from_iter(calls.map(|link| link.place).filter(|_| user != new));
            places.into_iter().try_for_each(|place| self.redirect(user, place, new))?;
        }
        Ok(())
    }
}
