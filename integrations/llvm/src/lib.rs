//! The Rust half of the plug-in that makes regsplit LLVM's register allocator.
//!
//! The pass in `pass/` describes each function in the flat records of `abi.rs`. A session
//! allocates and checks it, and answers with the finished code.

#[expect(unsafe_code, reason = "the boundary with LLVM")]
mod abi;
mod dump;
#[expect(unsafe_code, reason = "the boundary with LLVM")]
mod exports;
mod session;
mod settings;
