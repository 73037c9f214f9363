//! Constants and global variables.

use regsplit_machine_ir::editable::Data;
use regsplit_machine_ir::limits::MAX_DATA_BYTES;

use super::{Checker, Meaning, element_named, scalar_named};
use crate::ast::{self, Declaration, ExprKind, TypeName};
use crate::error::{Result, fail};
use crate::typed::{Element, Global, Scalar, Type};

impl<'s> Checker<'s> {
    pub(super) fn global(&mut self, declaration: &Declaration<'s>) -> Result<()> {
        let &Declaration { name, mutable, ref ty, ref value } = declaration;
        if value.is_none() && (ty.is_none() || !mutable) {
            return fail(name.loc, format!("{name} needs a value"));
        }
        let declared = match ty {
            Some(TypeName::Array { element, len }) => {
                return self.global_array(declaration, element_named(*element)?, len.as_ref());
            }
            Some(TypeName::Scalar(name)) => Some(scalar_named(*name)?),
            None => None,
        };
        let (scalar, bits) = match value {
            Some(value) => self.constant(value, declared)?,
            None => (declared.unwrap_or(Scalar::Int), 0),
        };
        if !mutable {
            return self.define(name, Meaning::Const(scalar, bits));
        }
        let element = Element::Scalar(scalar);
        self.reserve(declaration, scalar.into(), element, 1, encode(element, bits).collect())
    }

    fn global_array(
        &mut self,
        declaration: &Declaration<'s>,
        element: Element,
        len: Option<&ast::Expr<'s>>,
    ) -> Result<()> {
        let name = declaration.name;
        let bytes = declaration.value.as_ref().map(|value| self.elements(value, element));
        let bytes = bytes.transpose()?.unwrap_or_default();
        let given = (bytes.len() / element.bytes() as usize) as i64;
        let len = match len {
            Some(len) => self.constant(len, Some(Scalar::Int))?.1 as i64,
            None => given,
        };
        if len < 1 {
            return fail(name.loc, format!("{name} needs a length of 1 or more"));
        }
        if given > len {
            return fail(name.loc, format!("{name} has room for {len} elements, not {given}"));
        }
        self.reserve(declaration, Type::Array(element), element, len as u64, bytes)
    }

    fn elements(&mut self, value: &ast::Expr<'s>, element: Element) -> Result<Vec<u8>> {
        let values = match &value.kind {
            ExprKind::Text(text) if element == Element::Byte => return Ok(text.clone().into()),
            ExprKind::List(values) => values,
            _ => return fail(value.loc, "expected a list in brackets, or a string for bytes"),
        };
        let mut bytes = Vec::new();
        for value in values {
            let (_, bits) = self.constant(value, Some(element.scalar()))?;
            if element == Element::Byte && bits > 255 {
                return fail(value.loc, format!("{} does not fit a byte", bits as i64));
            }
            bytes.extend(encode(element, bits));
        }
        Ok(bytes)
    }

    /// Defines a global of `len` elements, which starts as `bytes` and then zeros.
    fn reserve(
        &mut self,
        &Declaration { name, mutable, .. }: &Declaration<'s>,
        ty: Type,
        element: Element,
        len: u64,
        bytes: Vec<u8>,
    ) -> Result<()> {
        let size = len.saturating_mul(element.bytes().into());
        self.data_bytes = self.data_bytes.saturating_add(size);
        if self.data_bytes > MAX_DATA_BYTES.into() {
            return fail(name.loc, format!("the globals take more than {MAX_DATA_BYTES} bytes"));
        }
        let mut data = Data::zeroed(size as u32, element.bytes());
        data.writable = mutable;
        if bytes.iter().any(|&byte| byte != 0) {
            data.bytes = bytes;
        }
        let id = self.program.globals.push(Global { name: name.text, ty, data, escapes: false });
        self.define(name, Meaning::Global(id))
    }
}

fn encode(element: Element, bits: u64) -> impl Iterator<Item = u8> {
    bits.to_le_bytes().into_iter().take(element.bytes() as usize)
}
