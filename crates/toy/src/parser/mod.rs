//! Parses items and statements by recursive descent.

mod expr;

use regsplit_machine_ir::editable::SourceLoc;

use super::ast::{Block, Declaration, Function, Item, Name, Stmt, StmtKind, TypeName};
use super::lexer::{Token, TokenKind};
use crate::error::{Result, fail};

/// How deep blocks and expressions may nest. Every pass recurses, so this bounds their stack.
pub const MAX_NESTING: u32 = 200;

pub(crate) fn parse<'s>(tokens: &[Token<'s>]) -> Result<Vec<Item<'s>>> {
    let mut parser = Parser { tokens, position: 0, depth: 0 };
    let mut items = Vec::new();
    while *parser.peek() != TokenKind::End {
        items.push(parser.item()?);
    }
    Ok(items)
}

struct Parser<'t, 's> {
    tokens: &'t [Token<'s>],
    position: usize,
    depth: u32,
}

fn too_deep<T>(loc: SourceLoc) -> Result<T> {
    fail(loc, format!("blocks and expressions nest more than {MAX_NESTING} deep"))
}

/// Tokens.
impl<'t, 's> Parser<'t, 's> {
    fn peek(&self) -> &'t TokenKind<'s> {
        &self.tokens[self.position].kind
    }

    fn loc(&self) -> SourceLoc {
        self.tokens[self.position].loc
    }

    fn is_at(&self, text: &'static str) -> bool {
        *self.peek() == TokenKind::Fixed(text)
    }

    fn eat(&mut self, text: &'static str) -> bool {
        let found = self.is_at(text);
        self.position += usize::from(found);
        found
    }

    fn expect(&mut self, text: &'static str) -> Result<()> {
        if self.eat(text) { Ok(()) } else { self.expected(&format!("`{text}`")) }
    }

    fn expected<T>(&self, wanted: &str) -> Result<T> {
        fail(self.loc(), format!("expected {wanted}, found {}", self.peek()))
    }

    fn name(&mut self, wanted: &str) -> Result<Name<'s>> {
        let &TokenKind::Name(text) = self.peek() else { return self.expected(wanted) };
        let loc = self.loc();
        self.position += 1;
        Ok(Name { text, loc })
    }

    /// What `parse` reads, if `text` introduces it.
    fn after<T>(
        &mut self,
        text: &'static str,
        parse: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<Option<T>> {
        self.eat(text).then(|| parse(self)).transpose()
    }

    /// Elements between commas, up to and including `close`.
    fn list<T>(
        &mut self,
        close: &'static str,
        element: impl Fn(&mut Self) -> Result<T>,
    ) -> Result<Vec<T>> {
        let mut elements = Vec::new();
        while !self.eat(close) {
            elements.push(element(self)?);
            if !self.is_at(close) && !self.eat(",") {
                return self.expected(&format!("`,` or `{close}`"));
            }
        }
        Ok(elements)
    }

    fn nested<T>(&mut self, parse: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        if self.depth == MAX_NESTING {
            return too_deep(self.loc());
        }
        self.depth += 1;
        let parsed = parse(self);
        self.depth -= 1;
        parsed
    }
}

/// Items.
impl<'s> Parser<'_, 's> {
    fn item(&mut self) -> Result<Item<'s>> {
        let mutable = self.eat("var");
        if mutable || self.eat("const") {
            return self.declaration(mutable).map(Item::Global);
        }
        let is_extern = self.eat("extern");
        if !self.eat("fn") {
            return self.expected(if is_extern {
                "`fn`"
            } else {
                "`fn`, `extern`, `const` or `var`"
            });
        }
        let name = self.name("the function's name")?;
        self.expect("(")?;
        let params = self.list(")", Self::param)?;
        let result = self.after("->", |parser| parser.name("a scalar type"))?;
        let body = if is_extern { self.expect(";").map(|()| None)? } else { Some(self.block()?) };
        Ok(Item::Function(Function { name, params, result, body }))
    }

    fn param(&mut self) -> Result<Declaration<'s>> {
        let mutable = self.eat("var");
        let name = self.name("a parameter")?;
        let ty = self.after(":", Self::type_name)?;
        Ok(Declaration { name, mutable, ty, value: None })
    }

    fn declaration(&mut self, mutable: bool) -> Result<Declaration<'s>> {
        let name = self.name("a name")?;
        let ty = self.after(":", Self::type_name)?;
        let value = self.after("=", Self::expr)?;
        self.expect(";")?;
        Ok(Declaration { name, mutable, ty, value })
    }

    fn type_name(&mut self) -> Result<TypeName<'s>> {
        if !self.eat("[") {
            return self.name("a type").map(TypeName::Scalar);
        }
        let element = self.name("the type of the elements")?;
        let len = self.after(";", Self::expr)?;
        self.expect("]")?;
        Ok(TypeName::Array { element, len })
    }
}

/// Statements.
impl<'s> Parser<'_, 's> {
    fn block(&mut self) -> Result<Block<'s>> {
        self.expect("{")?;
        self.nested(|parser| {
            let mut stmts = Vec::new();
            while !parser.eat("}") {
                stmts.push(Stmt { loc: parser.loc(), kind: parser.stmt()? });
            }
            Ok(stmts)
        })
    }

    fn stmt(&mut self) -> Result<StmtKind<'s>> {
        let parse: fn(&mut Self) -> Result<StmtKind<'s>> = match self.peek() {
            TokenKind::Fixed("let") => |parser| parser.declaration(false).map(StmtKind::Declare),
            TokenKind::Fixed("var") => |parser| parser.declaration(true).map(StmtKind::Declare),
            TokenKind::Fixed("if") => Self::if_stmt,
            TokenKind::Fixed("match") => Self::match_stmt,
            TokenKind::Fixed("while") => Self::while_stmt,
            TokenKind::Fixed("for") => Self::for_stmt,
            TokenKind::Fixed("break") => |parser| parser.expect(";").map(|()| StmtKind::Break),
            TokenKind::Fixed("continue") => {
                |parser| parser.expect(";").map(|()| StmtKind::Continue)
            }
            TokenKind::Fixed("return") => Self::return_stmt,
            TokenKind::Name(_) => return self.assignment_or_call(),
            _ => return self.expected("a statement or `}`"),
        };
        self.position += 1;
        parse(self)
    }

    fn assignment_or_call(&mut self) -> Result<StmtKind<'s>> {
        let target = self.expr()?;
        let op = self.compound_assignment();
        let stmt = if op.is_some() || self.eat("=") {
            StmtKind::Assign { target, op, value: self.expr()? }
        } else {
            StmtKind::Expr(target)
        };
        self.expect(";").map(|()| stmt)
    }

    fn if_stmt(&mut self) -> Result<StmtKind<'s>> {
        let mut arms = Vec::new();
        loop {
            arms.push((self.expr()?, self.block()?));
            if !self.eat("else") {
                return Ok(StmtKind::If { arms, otherwise: Vec::new() });
            }
            if !self.eat("if") {
                return Ok(StmtKind::If { arms, otherwise: self.block()? });
            }
        }
    }

    fn match_stmt(&mut self) -> Result<StmtKind<'s>> {
        let subject = self.expr()?;
        self.expect("{")?;
        let mut arms = Vec::new();
        while !self.is_at("}") && !self.is_at("_") {
            if self.is_at("=>") {
                return self.expected("a constant or `_`");
            }
            arms.push((self.list("=>", Self::expr)?, self.block()?));
        }
        let otherwise =
            self.after("_", |parser| parser.expect("=>").and_then(|()| parser.block()))?;
        self.expect("}")?;
        Ok(StmtKind::Match { subject, arms, otherwise: otherwise.unwrap_or_default() })
    }

    fn while_stmt(&mut self) -> Result<StmtKind<'s>> {
        Ok(StmtKind::While { condition: self.expr()?, body: self.block()? })
    }

    fn for_stmt(&mut self) -> Result<StmtKind<'s>> {
        let unnamed = Name { text: "_", loc: self.loc() };
        let counter = if self.eat("_") { unnamed } else { self.name("the loop's counter")? };
        self.expect("in")?;
        let start = self.expr()?;
        self.expect("..")?;
        Ok(StmtKind::For { counter, start, end: self.expr()?, body: self.block()? })
    }

    fn return_stmt(&mut self) -> Result<StmtKind<'s>> {
        let value = if self.is_at(";") { None } else { Some(self.expr()?) };
        self.expect(";").map(|()| StmtKind::Return(value))
    }
}
