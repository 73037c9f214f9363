//! `regsplit memory`
