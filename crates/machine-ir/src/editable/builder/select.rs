//! Instruction selection for a constant or an offset of any size.

use alloc::vec;

use super::Builder;
use crate::aarch64::{AddrMode, Cond, FPR32, GPR32, GPR64, Opcode, reg_shape};
use crate::editable::{B, D, Edge, H, Input, Op, Part, Pinned, Q, Reg, S, Type, Typed, W, X};
use crate::{Bank, RegClass};

/// The types of one register, which a load or a store can move.
pub trait Scalar: Typed {}
/// The types that can be compared: [`W`](struct@W), [`X`](struct@X), [`S`](struct@S) and [`D`](struct@D).
pub trait Number: Scalar {}
/// [`W`](struct@W) and [`X`](struct@X).
pub trait Integer: Number {}

/// The second operand of a helper that works on a `T`: an [`Input`], or any constant of that size.
#[diagnostic::on_unimplemented(
    message = "a `{Self}` is neither a `{T}` nor a constant of its size"
)]
pub trait RegOrConst<T> {
    /// The register, or else the bits of the constant. A 32-bit integer is extended with its sign.
    fn reg_or_bits(self) -> Result<Reg, i64>;
}

/// Implements a trait that has no items.
macro_rules! members {
    ($($family:ident: $($ty:ident)*;)*) => { $($(impl $family for $ty {})*)* };
}

members! {
    Scalar: W X B H S D Q;
    Number: W X S D;
    Integer: W X;
}

/// Says what each type takes as a second operand.
macro_rules! second_operands {
    ($($ty:ident: $($input:ty),*; |$number:ident: $constant:ty| $bits:expr;)*) => {$(
        $(impl RegOrConst<$ty> for $input {
            fn reg_or_bits(self) -> Result<Reg, i64> {
                Ok(Input::<$ty>::reg(self))
            }
        })*
        impl RegOrConst<$ty> for $constant {
            fn reg_or_bits(self) -> Result<Reg, i64> {
                let $number = self;
                Err($bits)
            }
        }
    )*};
}

second_operands! {
    W: W, Part<W>; |number: i32| number.into();
    X: X, Part<X>, Pinned; |number: i64| number;
    S: S, Part<S>; |number: f32| number.to_bits().into();
    D: D, Part<D>; |number: f64| number.to_bits() as i64;
}

/// An operation's opcodes, each for 32 and for 64 bits.
struct Forms {
    reg: [Opcode; 2],
    imm: Option<[Opcode; 2]>,
    /// What gives the same result and the same flags from the negated immediate.
    negated: Option<[Opcode; 2]>,
}

/// Declares the [`Forms`] of operations.
macro_rules! forms {
    ($($name:ident = $w:ident $x:ident $(, $w_imm:ident $x_imm:ident $(, $w_neg:ident $x_neg:ident)?)?;)*) => {$(
        const $name: Forms = Forms {
            reg: [Opcode::$w, Opcode::$x],
            imm: forms!(@pair $($w_imm $x_imm)?),
            negated: forms!(@pair $($($w_neg $x_neg)?)?),
        };
    )*};
    (@pair) => { None };
    (@pair $w:ident $x:ident) => { Some([Opcode::$w, Opcode::$x]) };
}

forms! {
    ADD = ADD_W ADD_X, ADD_W_IMM ADD_X_IMM, SUB_W_IMM SUB_X_IMM;
    SUB = SUB_W SUB_X, SUB_W_IMM SUB_X_IMM, ADD_W_IMM ADD_X_IMM;
    ADDS = ADDS_W ADDS_X, ADDS_W_IMM ADDS_X_IMM, SUBS_W_IMM SUBS_X_IMM;
    SUBS = SUBS_W SUBS_X, SUBS_W_IMM SUBS_X_IMM, ADDS_W_IMM ADDS_X_IMM;
    CMP = CMP_W CMP_X, CMP_W_IMM CMP_X_IMM, CMN_W_IMM CMN_X_IMM;
    AND = AND_W AND_X, AND_W_IMM AND_X_IMM;
    ORR = ORR_W ORR_X, ORR_W_IMM ORR_X_IMM;
    EOR = EOR_W EOR_X, EOR_W_IMM EOR_X_IMM;
    TST = TST_W TST_X, TST_W_IMM TST_X_IMM;
    MUL = MUL_W MUL_X;
    FCMP = FCMP_S FCMP_D;
}

fn sized<T: Typed>([narrow, wide]: [Opcode; 2]) -> Opcode {
    if matches!(T::CLASS, GPR32 | FPR32) { narrow } else { wide }
}

/// Declares the helpers that combine two integers.
macro_rules! operations {
    ($($(#[$doc:meta])* $name:ident = $forms:ident;)*) => {$(
        $(#[$doc])*
        pub fn $name<T: Integer>(&mut self, a: impl Input<T>, b: impl RegOrConst<T>) -> T {
            let choice = self.choose::<T>(&$forms, a.reg(), b.reg_or_bits());
            self.typed_op(choice.opcode, choice.inputs(), choice.imms())
        }
    )*};
}

/// An instruction whose second operand is a register or an immediate.
struct Choice {
    opcode: Opcode,
    regs: [Reg; 2],
    imm: Option<i64>,
}

impl Choice {
    fn inputs(&self) -> &[Reg] {
        &self.regs[..2 - self.imms().len()]
    }

    fn imms(&self) -> &[i64] {
        self.imm.as_slice()
    }
}

/// Arithmetic and comparisons. A constant becomes an immediate if one can hold it, and else a
/// value, which is rematerialised instead of spilled. Only those that say so change the flags.
impl Builder<'_> {
    operations! {
        /// `a + b`, wrapping.
        add = ADD;
        /// `a - b`, wrapping.
        sub = SUB;
        /// `a + b`, setting the flags: [`Cond::Vs`] then tells a signed overflow.
        adds = ADDS;
        /// `a - b`, setting the flags as a comparison does.
        subs = SUBS;
        /// `a & b`.
        and = AND;
        /// `a | b`.
        or = ORR;
        /// `a ^ b`.
        xor = EOR;
    }

    /// `a * b`, wrapping.
    pub fn mul<T: Integer>(&mut self, a: impl Input<T>, b: impl RegOrConst<T>) -> T {
        let choice = match b.reg_or_bits() {
            Err(factor @ 1..) if factor.count_ones() == 1 => Choice {
                opcode: sized::<T>([Opcode::LSL_W_IMM, Opcode::LSL_X_IMM]),
                regs: [a.reg(); 2],
                imm: Some(factor.ilog2().into()),
            },
            b => self.choose::<T>(&MUL, a.reg(), b),
        };
        self.typed_op(choice.opcode, choice.inputs(), choice.imms())
    }

    /// Sets the flags from `a & b`.
    pub fn test<T: Integer>(&mut self, a: impl Input<T>, b: impl RegOrConst<T>) {
        let choice = self.choose::<T>(&TST, a.reg(), b.reg_or_bits());
        self.typed_op(choice.opcode, choice.inputs(), choice.imms())
    }

    /// Sets the flags from a comparison of two integers, or of two floating-point numbers.
    pub fn compare<T: Number>(&mut self, a: impl Input<T>, b: impl RegOrConst<T>) {
        self.compare_regs::<T>(a.reg(), b.reg_or_bits());
    }

    /// Ends the block with a branch on a comparison. A test for zero or for the sign is one
    /// instruction that sets no flags, so the flags are unspecified afterwards.
    pub fn branch_cmp<T: Number>(
        &mut self,
        cond: Cond,
        a: impl Input<T>,
        b: impl RegOrConst<T>,
        taken: impl Into<Edge>,
        otherwise: impl Into<Edge>,
    ) {
        let (a, b, (bank, bytes)) = (a.reg(), b.reg_or_bits(), shape(T::CLASS));
        let sign = [8 * i64::from(bytes) - 1];
        let (forms, imms): (_, &[i64]) = match (bank, cond, b) {
            (Bank::INT, Cond::Eq | Cond::Ls, Err(0)) => ([Opcode::CBZ_W, Opcode::CBZ_X], &[]),
            (Bank::INT, Cond::Ne | Cond::Hi, Err(0)) => ([Opcode::CBNZ_W, Opcode::CBNZ_X], &[]),
            (Bank::INT, Cond::Ge | Cond::Pl, Err(0)) => ([Opcode::TBZ_W, Opcode::TBZ_X], &sign),
            (Bank::INT, Cond::Lt | Cond::Mi, Err(0)) => ([Opcode::TBNZ_W, Opcode::TBNZ_X], &sign),
            _ => {
                self.compare_regs::<T>(a, b);
                return self.branch_if(cond, taken, otherwise);
            }
        };
        let () = self.typed_op(sized::<T>(forms), &[a], imms);
        self.last().edges = vec![taken.into(), otherwise.into()];
    }

    /// Stops the program with `code` if the flags meet `cond`, and else goes on in a new block.
    pub fn trap_if(&mut self, cond: Cond, code: u16) {
        let (trap, rest) = (self.block(), self.continuation());
        self.branch_if(cond, trap, rest);
        self.enter(trap);
        self.body[trap].frequency = self.body[rest].frequency.map(|_| 0.0);
        self.brk(code.into());
        self.enter(rest);
    }

    fn compare_regs<T: Number>(&mut self, a: Reg, b: Result<Reg, i64>) {
        let is_float = shape(T::CLASS).0 == Bank::FLOAT;
        if is_float && b == Err(0) {
            return self.typed_op(
                sized::<T>([Opcode::FCMP_S_ZERO, Opcode::FCMP_D_ZERO]),
                &[a],
                &[],
            );
        }
        let choice = self.choose::<T>(if is_float { &FCMP } else { &CMP }, a, b);
        self.typed_op(choice.opcode, choice.inputs(), choice.imms())
    }

    fn choose<T: Typed>(&mut self, forms: &Forms, a: Reg, b: Result<Reg, i64>) -> Choice {
        let with_imm = |opcodes: Option<[Opcode; 2]>, imm: i64| {
            let opcode = sized::<T>(opcodes?);
            let desc = opcode.desc();
            // Where register 31 is the stack pointer, the zero register needs the other form.
            let field = desc.regs()[desc.regs().len() - 1];
            let takes_a = !matches!(a, Reg::Physical(reg) if !field.accepts(reg));
            (takes_a && desc.imms()[0].accepts(imm)).then_some(Choice {
                opcode,
                regs: [a; 2],
                imm: Some(imm),
            })
        };
        let b = match b {
            Ok(b) => b,
            Err(bits) => {
                let negated = || with_imm(forms.negated, bits.wrapping_neg());
                if let Some(choice) = with_imm(forms.imm, bits).or_else(negated) {
                    return choice;
                }
                let mask = u64::MAX >> (64 - 8 * shape(T::CLASS).1);
                self.define(T::CLASS, Op::Const(bits as u64 & mask)).into()
            }
        };
        Choice { opcode: sized::<T>(forms.reg), regs: [a, b], imm: None }
    }
}

fn shape(class: RegClass) -> (Bank, u8) {
    reg_shape(class).expect("a scalar type is one register")
}

/// Declares the loads that widen what they read.
macro_rules! narrow_loads {
    ($($(#[$doc:meta])* $name:ident -> $ty:ident = $opcode:ident;)*) => {$(
        $(#[$doc])*
        pub fn $name(&mut self, base: impl Input<X>, offset: i64) -> $ty {
            let (opcode, [base, index], imm) = self.address_form(Opcode::$opcode, base.reg(), offset);
            self.typed_op(opcode, &[base, index][..opcode.desc().regs().len() - 1], &[imm])
        }
    )*};
}

/// Loads and stores at any offset from a base. The access is the last instruction that they append.
impl Builder<'_> {
    /// Loads a `T`.
    pub fn load<T: Scalar>(&mut self, _: Type<T>, base: impl Input<X>, offset: i64) -> T {
        let (bank, bytes) = shape(T::CLASS);
        let [load, _] = Opcode::load_and_store(bank, bytes);
        let (opcode, [base, index], imm) = self.address_form(load, base.reg(), offset);
        self.typed_op(opcode, &[base, index][..opcode.desc().regs().len() - 1], &[imm])
    }

    narrow_loads! {
        /// Loads a byte, and extends it with zeros.
        load_u8 -> W = LDRB;
        /// Loads a byte, and extends it with its sign.
        load_i8 -> W = LDRSB_W;
        /// Loads 16 bits, and extends them with zeros.
        load_u16 -> W = LDRH;
        /// Loads 16 bits, and extends them with their sign.
        load_i16 -> W = LDRSH_W;
        /// Loads 32 bits, and extends them with their sign.
        load_i32 -> X = LDRSW;
    }

    /// Stores a `T`.
    pub fn store<T: Scalar>(&mut self, value: impl Input<T>, base: impl Input<X>, offset: i64) {
        let (bank, bytes) = shape(T::CLASS);
        self.store_by(Opcode::load_and_store(bank, bytes)[1], value.reg(), base.reg(), offset);
    }

    /// Stores the low byte of `value`.
    pub fn store_8(&mut self, value: impl Input<W>, base: impl Input<X>, offset: i64) {
        self.store_by(Opcode::STRB, value.reg(), base.reg(), offset);
    }

    /// Stores the low 16 bits of `value`.
    pub fn store_16(&mut self, value: impl Input<W>, base: impl Input<X>, offset: i64) {
        self.store_by(Opcode::STRH, value.reg(), base.reg(), offset);
    }

    fn store_by(&mut self, store: Opcode, value: Reg, base: Reg, offset: i64) {
        let (opcode, [base, index], imm) = self.address_form(store, base, offset);
        self.typed_op(opcode, &[value, base, index][..opcode.desc().regs().len()], &[imm])
    }

    /// The form of `access` that reaches `offset`, its base and perhaps index, and its immediate.
    ///
    /// A far offset becomes an index. Adding it to the base would make a pointer that a moving
    /// collector does not know.
    fn address_form(&mut self, access: Opcode, base: Reg, offset: i64) -> (Opcode, [Reg; 2], i64) {
        let form = |mode| access.with_addr_mode(mode).expect("a plain access has every mode");
        let reaches = |opcode: &Opcode| opcode.desc().imms()[0].accepts(offset);
        match Some(access)
            .filter(reaches)
            .or_else(|| Some(form(AddrMode::Unscaled)).filter(reaches))
        {
            Some(opcode) => (opcode, [base; 2], offset),
            None => {
                let index = self.define(GPR64, Op::Const(offset as u64));
                (form(AddrMode::Index), [base, index.into()], 0)
            }
        }
    }
}
