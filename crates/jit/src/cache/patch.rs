//! Changes a function while other threads may be running it.

use regsplit_machine_ir::sites::{CodeSite, Patch, Store};

use super::{CacheError, CachedFunction};

/// Each patch is one aligned store, so a thread sees the old site or the new one. Once the method has
/// returned, every thread that comes to the site sees the new one. Each site needs a tag of its own.
impl CachedFunction {
    /// Makes the patchable constant with `tag` be `bits`. An address in it keeps nothing alive.
    pub fn patch_constant(&self, tag: u64, bits: u64) -> Result<(), CacheError> {
        self.store(self.site(tag, "constant", |site| site.patch_constant(self.address(), bits))?)
    }

    /// Makes the patchable branch, guard or poll with `tag` be taken, or not.
    pub fn patch_branch(&self, tag: u64, is_taken: bool) -> Result<(), CacheError> {
        self.store(self.site(tag, "branch", |site| site.patch_branch(self.address(), is_taken))?)
    }

    /// Leads the patchable call with `tag` to `target`: a function of the cache, which it then keeps
    /// alive, or any address of the host.
    pub fn patch_call(&self, tag: u64, target: u64) -> Result<(), CacheError> {
        let offset = |site: &CodeSite| (site.patch? == Patch::Call).then_some(site.offset);
        let place = self.address() + u64::from(self.site(tag, "call", offset)?);
        let mut contents = self.0.cache.write();
        contents.sweep();
        contents.redirect(self.address(), place, target)
    }

    fn site<T>(
        &self,
        tag: u64,
        wanted: &'static str,
        patch: impl FnOnce(&CodeSite) -> Option<T>,
    ) -> Result<T, CacheError> {
        let missing = || CacheError::NoSuchSite { function: self.name().into(), tag, wanted };
        self.sites().tagged(tag).and_then(patch).ok_or_else(missing)
    }

    fn store(&self, store: Store) -> Result<(), CacheError> {
        let arena = &self.0.cache.arena;
        match store {
            Store::Literal { address, bits } => arena.store_literal(address, bits),
            Store::Inst { address, word } => {
                arena.store_word(address, word);
                arena.publish(address..address + 4).map_err(CacheError::Memory)?;
            }
        }
        Ok(())
    }
}
