//! Writes an expression over slots as Rust.

use super::expr::{Expr, Library, Literal, ONLY, Operator, Slot, Tokens, identifier};
use super::gate::{Target, gate};
use super::place::Place;
use crate::emit::names::hidden;
use proc_macro2::{Ident, Span, TokenStream};
use quote::{ToTokens, format_ident, quote, quote_spanned};

/// The longest tuple that the library's traits cover. A longer row is a tuple of tuples.
const WIDTH: usize = 12;

/// The body of one closure.
pub(super) struct Code {
    pub(super) span: Span,
    /// Whether `row` is the row itself, and not a reference.
    owns_row: bool,
    /// How many variables hold what a call has made, so that later calls can borrow it.
    temporaries: usize,
    pub(super) can_fail: bool,
}

pub(super) fn tuple(parts: Vec<TokenStream>) -> TokenStream {
    match parts.len() {
        ..=WIDTH => quote!((#(#parts,)*)),
        _ => tuple(parts.chunks(WIDTH).map(|chunk| tuple(chunk.to_vec())).collect()),
    }
}

/// Where [`tuple()`] puts the part at `index` of `count`.
pub(super) fn path(index: usize, count: usize) -> Vec<String> {
    match count {
        ..=WIDTH => vec![index.to_string()],
        _ => [path(index / WIDTH, count.div_ceil(WIDTH)), vec![(index % WIDTH).to_string()]].concat(),
    }
}

/// The library, as a round names it.
pub(super) fn library(span: Span) -> TokenStream {
    quote_spanned!(hidden(span)=> __streamflow::sql)
}

fn member(name: &str, place: &Place) -> TokenStream {
    match name.parse() {
        Ok(index) => syn::Index { index, span: hidden(place.span) }.into_token_stream(),
        Err(_) => identifier(name, &Place { span: hidden(place.span), ..place.clone() })
            .expect("it was checked")
            .into_token_stream(),
    }
}

fn complaint(function: &str) -> (&'static str, &'static str) {
    match function {
        "Truth" | "Not" | "IsTrue" | "IsFalse" => {
            ("needs a condition, and has `{Self}`", "compare the value with something")
        }
        "Choose" | "Coalesce" => {
            ("chooses between types that have nothing in common: `{Self}`", "`CAST` one of them")
        }
        "AsTime" => (
            "is not a time that every row has: `{Self}`",
            "use a `Timestamp` or epoch milliseconds, and no `Option`",
        ),
        _ => ("cannot take `{Self}`", "check the types, and `CAST` where they differ"),
    }
}

impl Code {
    pub(super) fn new(span: Span, owns_row: bool) -> Self {
        Self { span: hidden(span), owns_row, temporaries: 0, can_fail: false }
    }

    /// `result` in a block with its temporaries, as a `Result` if `is_fallible`.
    pub(super) fn block(&self, result: TokenStream, is_fallible: bool) -> TokenStream {
        let (span, sql) = (self.span, library(self.span));
        let temporaries = (0..self.temporaries).map(|index| self.variable("made", index));
        let result = if is_fallible { quote_spanned!(span=> #sql::Outcome::Ok(#result)) } else { result };
        quote_spanned!(span=> { #(let #temporaries;)* #result })
    }

    pub(super) fn variable(&self, name: &str, index: usize) -> Ident {
        format_ident!("{name}_{index}", span = self.span)
    }

    fn temporary(&mut self) -> Ident {
        self.temporaries += 1;
        self.variable("made", self.temporaries - 1)
    }

    /// Whether all of `conditions` are true.
    pub(super) fn test(&mut self, conditions: &[Expr]) -> TokenStream {
        let (span, sql) = (self.span, library(self.span));
        let tests = conditions.iter().map(|condition| self.value(condition));
        quote_spanned!(span=> true #(&& #sql::is_true(#tests))*)
    }

    /// A value that owns what it can at no cost, for [`value`](Self::value) would only be copied again.
    pub(super) fn result(&mut self, expr: &Expr) -> TokenStream {
        match expr {
            Expr::Apply(Operator::Library(function), arguments, place) => {
                self.library_call(function, arguments, place)
            }
            expr => self.value(expr),
        }
    }

    /// Statements that bind each of `exprs`, after `finish`, to a variable. What is stored and not needed again is moved.
    pub(super) fn results(
        &mut self,
        exprs: &[Expr],
        mut finish: impl FnMut(&mut Self, usize, TokenStream) -> TokenStream,
    ) -> (TokenStream, Vec<TokenStream>) {
        let (mut first, mut last) = (TokenStream::new(), TokenStream::new());
        for (index, expr) in exprs.iter().enumerate() {
            let (statements, value) = match expr {
                Expr::Slot(slot @ Slot { is_foreign: false, is_padded: false, root: "row", .. })
                    if self.owns_row && !exprs[index + 1..].contains(expr) =>
                {
                    (&mut last, self.place(slot))
                }
                _ => (&mut first, self.result(expr)),
            };
            let (name, value) = (self.variable("column", index), finish(self, index, value));
            statements.extend(quote_spanned!(self.span=> let #name = #value;));
        }
        (
            quote!(#first #last),
            (0..exprs.len()).map(|index| self.variable("column", index).into_token_stream()).collect(),
        )
    }

    /// A tuple that owns the values of `exprs`.
    pub(super) fn stored(&mut self, exprs: &[Expr]) -> TokenStream {
        let (span, sql) = (self.span, library(self.span));
        let (statements, columns) =
            self.results(exprs, |_, _, value| quote_spanned!(span=> #sql::store(#value)));
        let row = tuple(columns);
        quote_spanned!(span=> { #statements #row })
    }

    pub(super) fn place(&self, Slot { root, path, .. }: &Slot) -> TokenStream {
        let (span, root) = (self.span, Ident::new(root, self.span));
        let place = Place { span, quote: "".into(), excerpt: None };
        let path = path.iter().map(|name| member(name, &place));
        if self.owns_row {
            quote_spanned!(span=> #root #(.#path)*)
        } else {
            quote_spanned!(span=> (*#root) #(.#path)*)
        }
    }

    /// A value that may borrow from the row.
    pub(super) fn value(&mut self, expr: &Expr) -> TokenStream {
        let (span, sql) = (self.span, library(self.span));
        let view = |place: TokenStream| quote_spanned!(span=> #sql::Field::of(&#place).view());
        match expr {
            Expr::Literal(literal) => self.literal(literal),
            Expr::Variable(Tokens(variable)) => view(variable.clone()),
            Expr::Slot(slot @ Slot { is_foreign: true, .. }) => view(self.place(slot)),
            Expr::Slot(slot) => {
                let (root, place) = (Ident::new(slot.root, span), self.place(slot));
                let read = quote_spanned!(span=> #sql::read(&#place));
                if slot.is_padded { quote_spanned!(span=> #sql::pad(#root, |#root| #read)) } else { read }
            }
            Expr::Field(outer, name, place) => {
                let field = |record: TokenStream| match &**name {
                    ONLY => view(quote_spanned!(span=> #sql::Field::of(&#record).as_tuple().0)),
                    _ => {
                        let name = member(name, place);
                        view(quote_spanned!(span=> #record.#name))
                    }
                };
                if let Expr::Slot(slot @ Slot { is_foreign: true, .. }) = &**outer {
                    return field(self.place(slot));
                }
                let (outer, inner) = (self.value(outer), field(quote_spanned!(span=> outer)));
                quote_spanned!(span=> #sql::within(#outer, |outer| #inner))
            }
            Expr::Apply(Operator::Library(Library { allocates: true, .. }), ..) => {
                let (value, made) = (self.result(expr), self.temporary());
                quote_spanned!(span=> ({ #made = #value; #sql::read(&#made) }))
            }
            Expr::Apply(operator, arguments, place) => self.apply(operator, arguments, place),
            _ => unreachable!("lowering has replaced every column with a slot"),
        }
    }

    fn literal(&self, literal: &Literal) -> TokenStream {
        let (span, sql) = (self.span, library(self.span));
        match literal {
            Literal::Null => quote_spanned!(span=> #sql::NULL),
            Literal::Boolean(truth) => quote!(#truth),
            Literal::Integer(number) if let Ok(number) = i32::try_from(*number) => quote!(#number),
            Literal::Integer(number) if let Ok(number) = i64::try_from(*number) => quote!(#number),
            Literal::Integer(number) => quote!(#number),
            Literal::Float(number) => {
                // Clippy denies digits that resemble a constant, such as those of `PI()`.
                let bits = number.to_bits();
                quote!(const { ::core::primitive::f64::from_bits(#bits) })
            }
            Literal::Text(text) => quote!(#text),
            Literal::Time(millis) => quote_spanned!(span=> #sql::Timestamp::from_millis(#millis)),
            Literal::TextOrTime(text, millis) => {
                quote_spanned!(span=> #sql::TextOrTime(#text, #sql::Timestamp::from_millis(#millis)))
            }
            Literal::Date(date) => {
                let (year, month, day) = (date.year(), date.month(), date.day());
                quote_spanned!(span=> const { #sql::date(#year, #month, #day) })
            }
            Literal::Millis(count) => quote_spanned!(span=> #sql::millis(#count)),
            Literal::Months(count) => quote_spanned!(span=> #sql::Months(#count)),
        }
    }

    fn apply(&mut self, operator: &Operator, arguments: &[Expr], place: &Place) -> TokenStream {
        let (span, sql) = (self.span, library(self.span));
        let (left, right) = (
            quote_spanned!(span=> __streamflow::Either::Left),
            quote_spanned!(span=> __streamflow::Either::Right),
        );
        match (operator, arguments) {
            (Operator::Library(function), _) => self.library_call(function, arguments, place),
            (Operator::Rust(Tokens(function)), _) => self.rust_call(function, arguments, place),
            (Operator::And | Operator::Or, [only]) => self.value(only),
            (Operator::And | Operator::Or, _) => {
                let (first, second) = arguments.split_at(arguments.len() / 2);
                let [first, second] = [first, second].map(|half| self.apply(operator, half, place));
                let decisive = *operator == Operator::Or;
                let decides = Ident::new(if decisive { "is_true" } else { "is_false" }, span);
                quote_spanned! {span=> (match #first {
                    first => #sql::connect::<#decisive, _, _>(
                        first,
                        if #sql::#decides(first) { __streamflow::None } else { __streamflow::Some(#second) },
                    ),
                })}
            }
            (Operator::If, [test, then, otherwise]) => {
                let [test, then, otherwise] = [test, then, otherwise].map(|part| self.value(part));
                let chosen = quote_spanned!(span=> if #sql::is_true(#test) { #left(#then) } else { #right(#otherwise) });
                self.call(&Library::new("Choose").lenient(), vec![chosen], place)
            }
            (Operator::Coalesce, [first, second]) => {
                let [first, second] = [first, second].map(|part| self.value(part));
                let chosen = quote_spanned! {span=> match #first {
                    first if #sql::is_null(first) => #right(#second),
                    first => #left(first),
                }};
                self.call(&Library::new("Coalesce").lenient(), vec![chosen], place)
            }
            (Operator::Array, _) => {
                let items = arguments.iter().map(|item| match item {
                    Expr::Literal(Literal::Integer(number)) => (*number as i64).into_token_stream(),
                    item => self.value(item),
                });
                quote_spanned!(span=> [#(#items),*])
            }
            _ => unreachable!("the table of functions has counted the arguments"),
        }
    }

    fn library_call(&mut self, function: &Library, arguments: &[Expr], place: &Place) -> TokenStream {
        let arguments = arguments.iter().enumerate().map(|(index, argument)| match (function.name, index) {
            // It appends to a text that has just been made.
            ("Concat", 0) => self.result(argument),
            _ => self.value(argument),
        });
        let arguments = arguments.collect();
        self.call(function, arguments, place)
    }

    fn call(&mut self, function: &Library, mut arguments: Vec<TokenStream>, place: &Place) -> TokenStream {
        let (span, sql) = (hidden(place.span), library(place.span));
        let (name, target) = (
            Ident::new(function.name, span),
            function.target.map(|target| Ident::new(target, span)).into_iter(),
        );
        let mut callee = quote_spanned!(span=> #sql::#name #(<#target>)*);
        for (is_wrapped, wrapper) in [(function.is_tried, quote!(Try)), (function.is_strict, quote!(Strict))]
        {
            if is_wrapped {
                callee = quote_spanned!(span=> #sql::#wrapper<#callee>);
            }
        }
        let pass = |value, kind| {
            let bound = quote_spanned!(span=> #callee: #sql::Function<#kind>);
            gate(place, (value, Target::None), bound, complaint(function.name))
        };
        let arguments = match (function.name, arguments.len()) {
            ("Choose" | "Coalesce", _) => pass(arguments.remove(0), quote!(A)),
            // Its message names the type, and not a tuple of it.
            (_, 1) if function.is_strict => tuple(vec![pass(arguments.remove(0), quote!((A,)))]),
            _ => pass(tuple(arguments), quote!(A)),
        };
        let call = quote_spanned!(span=> #sql::call::<#callee, _>(#arguments));
        match function.can_fail && !function.is_tried {
            true => self.or_fail(call, place),
            false => quote_spanned!(span=> #sql::surely(#call)),
        }
    }

    pub(super) fn or_fail(&mut self, outcome: TokenStream, place: &Place) -> TokenStream {
        let (sql, quote) = (library(self.span), &*place.quote);
        self.can_fail = true;
        // With `?`, a type that waits for an integer's to be inferred would become `!`.
        quote_spanned! {self.span=> (match #outcome { outcome => {
            let __streamflow::Ok(value) = outcome else { return #sql::failure(outcome, #quote) };
            value
        }})}
    }

    /// The function's parameters decide what its arguments become. It is not called with a NULL that it cannot take.
    fn rust_call(&mut self, function: &TokenStream, arguments: &[Expr], place: &Place) -> TokenStream {
        let (span, sql) = (hidden(place.span), library(place.span));
        let complaint =
            ("has an argument of the type `{Self}`, where the function takes `{T}`", "`CAST` the argument");
        let types: Vec<_> = (0..arguments.len()).map(|index| self.variable("parameter", index)).collect();
        let pass = |(argument, parameter): (&Expr, &Ident)| {
            let value = (self.value(argument), Target::Routed(quote!(#parameter)));
            let value = gate(place, value, quote_spanned!(span=> A: #sql::Fill<T, R>), complaint);
            self.or_fail(quote_spanned!(span=> #sql::argument(#value)), place)
        };
        let passed: Vec<_> = arguments.iter().zip(&types).map(pass).collect();
        let names: Vec<_> = (0..passed.len()).map(|index| self.variable("given", index)).collect();
        let (made, some) = (self.temporary(), quote_spanned!(span=> __streamflow::Some));
        let nullability = names.iter().fold(
            quote_spanned!(span=> #sql::NOT_NULL),
            |rest, name| quote_spanned!(span=> #sql::or_null(#name.1, #rest)),
        );
        let opened = self.or_fail(quote_spanned!(span=> #sql::Returned::like(&result).open(result)), place);
        // The call is written out first, so that the types of its parameters are known.
        quote_spanned! {span=> ({
            #(let #types = __streamflow::Type::UNKNOWN;)*
            let function = |#(#names),*| #function(#(__streamflow::Type::of(#types, #names)),*);
            let (#(#names,)*) = (#(#passed,)*);
            #made = match (#(#names.0,)* #some(()),) {
                (#(#some(#names),)* #some(()),) => { let result = function(#(#names),*); #some(#opened) }
                _ => __streamflow::None,
            };
            #sql::returned(#nullability, &#made, |result| #sql::Field::of(result).view())
        })}
    }
}
