//! Source text to bytecode, in one pass. `demo.vm` shows the whole language.

use crate::bytecode::{Function, Inst, MAX_ARGS, Operator, Program, Reg};

/// How deep blocks and expressions may nest, which bounds the parser's stack.
const MAX_NESTING: usize = 100;
/// The binary operators, from the loosest binding to the tightest.
const LEVELS: [&[(&str, Operator)]; 3] = [
    &[("<", Operator::Less), ("==", Operator::Equal)],
    &[("+", Operator::Add), ("-", Operator::Sub)],
    &[("*", Operator::Mul)],
];

type Result<T> = std::result::Result<T, String>;

/// Words, numbers and signs, each with its line.
fn tokenize(source: &str) -> Vec<(usize, &str)> {
    let mut tokens = Vec::new();
    for (line, text) in (1..).zip(source.trim_start_matches('\u{feff}').lines()) {
        let mut rest = text.split_once('#').map_or(text, |(code, _)| code).trim_start();
        while let Some(first) = rest.chars().next() {
            let word = rest.find(|c: char| !c.is_alphanumeric() && c != '_').unwrap_or(rest.len());
            let sign = if rest.starts_with("==") { 2 } else { first.len_utf8() };
            let (token, after) = rest.split_at(word.max(sign));
            tokens.push((line, token));
            rest = after.trim_start();
        }
    }
    tokens
}

pub(crate) fn parse(source: &str) -> Result<Program> {
    let tokens = tokenize(source);
    // A function may be called above its definition.
    let heads = tokens.split(|token| token.1 == "fn").skip(1).map(|head| {
        let params = head.iter().skip(2).take_while(|token| token.1 != ")");
        (head.first().map_or("", |token| token.1), params.filter(|token| token.1 != ",").count())
    });
    let mut parser = Parser { tokens: &tokens, signatures: heads.collect(), ..Parser::default() };
    while !parser.peek().is_empty() {
        parser.function()?;
    }
    let main = parser.signatures.iter().position(|&signature| signature == ("main", 0));
    Ok(Program { main: main.ok_or("there is no `fn main()`")?, ..parser.program })
}

/// The position of `item` in `table`, to which it is added if it is new.
fn intern<T: PartialEq>(table: &mut Vec<T>, item: T) -> usize {
    table.iter().position(|known| *known == item).unwrap_or_else(|| {
        table.push(item);
        table.len() - 1
    })
}

#[derive(Default)]
struct Parser<'a> {
    tokens: &'a [(usize, &'a str)],
    line: usize,
    nesting: usize,
    /// Each function's name, and its number of parameters.
    signatures: Vec<(&'a str, usize)>,
    program: Program,
    code: Vec<Inst>,
    /// The name of each register in use. Temporaries have none.
    frame: Vec<&'a str>,
    registers: usize,
}

impl<'a> Parser<'a> {
    fn fail<T>(&self, cause: String) -> Result<T> {
        Err(format!("line {}: {cause}", self.line))
    }

    fn peek(&self) -> &'a str {
        self.tokens.first().map_or("", |token| token.1)
    }

    fn next(&mut self) -> &'a str {
        let (line, token) = self.tokens.split_off_first().copied().unwrap_or((self.line, ""));
        self.line = line;
        token
    }

    fn eat(&mut self, token: &str) -> bool {
        self.peek() == token && self.next() == token
    }

    fn expect(&mut self, token: &str) -> Result<()> {
        match self.next() {
            found if found == token => Ok(()),
            found => self.fail(format!("expected `{token}`, found `{found}`")),
        }
    }

    fn name(&mut self) -> Result<&'a str> {
        match self.next() {
            name if name.starts_with(char::is_alphabetic) && name != "fn" => Ok(name),
            found => self.fail(format!("expected a name, found `{found}`")),
        }
    }

    fn field(&mut self) -> Result<usize> {
        let name = self.name()?;
        Ok(intern(&mut self.program.fields, name.into()))
    }

    /// Items with commas between them, and then `end`.
    fn list<T>(&mut self, end: &str, item: impl Fn(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        let mut items = Vec::new();
        while !self.eat(end) {
            if !items.is_empty() {
                self.expect(",")?;
            }
            items.push(item(self)?);
        }
        Ok(items)
    }

    fn nested<T>(&mut self, parse: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        if self.nesting == MAX_NESTING {
            return self.fail(format!("this nests more than {MAX_NESTING} deep"));
        }
        self.nesting += 1;
        parse(self).inspect(|_| self.nesting -= 1)
    }

    /// Frees the registers from `first` on, and gives that one to a temporary.
    fn temporary(&mut self, first: Reg) -> Reg {
        self.frame.truncate(first);
        self.frame.push("");
        self.registers = self.registers.max(first + 1);
        first
    }

    fn function(&mut self) -> Result<()> {
        self.expect("fn")?;
        let name = self.name()?;
        self.expect("(")?;
        self.frame = self.list(")", Self::name)?;
        let params = self.frame.len();
        if params > MAX_ARGS || self.program.functions.iter().any(|other| other.name == name) {
            return self
                .fail(format!("`{name}` is defined twice, or has over {MAX_ARGS} parameters"));
        }
        self.block()?;
        let to = self.temporary(params);
        self.code.extend([Inst::Const { to, number: None }, Inst::Return { from: to }]);
        let (code, registers) =
            (std::mem::take(&mut self.code), std::mem::take(&mut self.registers));
        self.program.functions.push(Function { name: name.into(), params, registers, code });
        Ok(())
    }

    fn block(&mut self) -> Result<()> {
        let outer = self.frame.len();
        self.expect("{")?;
        while !self.eat("}") {
            self.nested(Self::statement)?;
        }
        self.frame.truncate(outer);
        Ok(())
    }

    fn statement(&mut self) -> Result<()> {
        let (first, start) = (self.frame.len(), self.code.len());
        match self.peek() {
            keyword @ ("if" | "while") => {
                self.next();
                let condition = self.expression()?;
                self.frame.truncate(first);
                let test = self.code.len();
                self.code.push(Inst::Jump { target: test });
                self.block()?;
                let skip = self.code.len();
                let has_else = keyword == "if" && self.eat("else");
                self.code.extend(
                    (keyword == "while" || has_else).then_some(Inst::Jump { target: start }),
                );
                self.code[test] = Inst::JumpUnless { condition, target: self.code.len() };
                if has_else {
                    self.block()?;
                    self.code[skip] = Inst::Jump { target: self.code.len() };
                }
                return Ok(());
            }
            "var" => {
                self.next();
                let name = self.name()?;
                self.expect("=")?;
                self.own_register()?;
                self.frame[first] = name;
                return self.expect(";");
            }
            keyword @ ("return" | "print") => {
                self.next();
                let from = self.expression()?;
                self.code.push(if keyword == "print" {
                    Inst::Print { from }
                } else {
                    Inst::Return { from }
                });
            }
            _ => {
                let place = self.expression()?;
                if self.eat("=") {
                    self.assignment(place, start)?;
                }
            }
        }
        self.frame.truncate(first);
        self.expect(";")
    }

    /// Turns the code from `start` on, which reads `place`, into an assignment to it.
    fn assignment(&mut self, place: Reg, start: usize) -> Result<()> {
        let inst = match self.code[start..] {
            [] => Inst::Move { to: place, from: self.expression()? },
            [.., Inst::Get { object, field, .. }] => {
                self.code.pop();
                Inst::Set { object, field, from: self.expression()? }
            }
            _ => return self.fail("only a variable or a field can be assigned".into()),
        };
        self.code.push(inst);
        Ok(())
    }

    /// An expression whose value is in the next free register.
    fn own_register(&mut self) -> Result<()> {
        let first = self.frame.len();
        let from = self.expression()?;
        let to = self.temporary(first);
        self.code.extend((from != to).then_some(Inst::Move { to, from }));
        Ok(())
    }

    fn expression(&mut self) -> Result<Reg> {
        self.nested(|parser| parser.binary(0))
    }

    fn binary(&mut self, level: usize) -> Result<Reg> {
        let Some(operators) = LEVELS.get(level) else { return self.postfix() };
        let first = self.frame.len();
        let mut a = self.binary(level + 1)?;
        while let Some(&(_, op)) = operators.iter().find(|(sign, _)| self.eat(sign)) {
            let b = self.binary(level + 1)?;
            let to = self.temporary(first);
            self.code.push(Inst::Binary { op, to, a, b });
            a = to;
        }
        Ok(a)
    }

    fn postfix(&mut self) -> Result<Reg> {
        let first = self.frame.len();
        let mut object = self.primary()?;
        while self.eat(".") {
            let (field, to) = (self.field()?, self.temporary(first));
            self.code.push(Inst::Get { to, object, field });
            object = to;
        }
        Ok(object)
    }

    fn primary(&mut self) -> Result<Reg> {
        let first @ to = self.frame.len();
        let inst = match self.next() {
            "(" => return self.expression().and_then(|value| self.expect(")").map(|()| value)),
            "nil" => Inst::Const { to, number: None },
            "[" => {
                let fields = self.list("]", |parser| {
                    let field = parser.field()?;
                    parser.expect(":")?;
                    parser.own_register().map(|()| field)
                })?;
                Inst::New { to, shape: intern(&mut self.program.shapes, fields), first }
            }
            digits if digits.starts_with(|c: char| c.is_ascii_digit()) => match digits.parse() {
                Ok(number @ ..0x4000_0000_0000_0000) => Inst::Const { to, number: Some(number) },
                _ => return self.fail(format!("`{digits}` is no number below 2 to the 62")),
            },
            name if self.eat("(") => {
                let count = self.list(")", Self::own_register)?.len();
                match self.signatures.iter().position(|&signature| signature == (name, count)) {
                    Some(callee) => Inst::Call { to, callee, first },
                    None => return self.fail(format!("no `{name}` takes {count} arguments")),
                }
            }
            name => {
                let variable =
                    self.frame.iter().rposition(|&known| known == name && !name.is_empty());
                return variable.map_or_else(|| self.fail(format!("`{name}` is no variable")), Ok);
            }
        };
        self.temporary(first);
        self.code.push(inst);
        Ok(to)
    }
}
