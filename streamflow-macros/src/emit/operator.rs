//! The constructor call of each step with state, and the probe of its key.

use super::Emitter;
use super::bindings::method_call;
use super::names::{blamed, hidden, local, type_of};
use crate::graph::{Aggregate, Hoisted, Input, Kind, Node, NodeId, Operand, Operation, Port, Stateful};
use crate::graph::{Windowing, Windows, label};
use proc_macro2::{Ident, Span, TokenStream};
use quote::{format_ident, quote, quote_spanned};

fn by_reference(argument: &Hoisted) -> TokenStream {
    quote_spanned!(hidden(argument.span)=> &*#argument)
}

fn key_span(input: &Input) -> Span {
    input.key.as_ref().map_or(input.span, |key| key.span)
}

impl Emitter<'_> {
    pub(super) fn initial_state(&self, initial: &Hoisted) -> TokenStream {
        let (span, sf) = self.at(initial.span);
        quote_spanned!(span=> #sf::initial_state(&*#initial, ()))
    }

    /// The probe for the key of `record`, which is a reference. It is written out wherever it is needed.
    pub(super) fn probe(&self, input: &Input, record: &TokenStream) -> TokenStream {
        let Some(key) = &input.key else {
            let (span, sf) = self.at(input.span);
            return quote_spanned!(span=> #sf::NoKey);
        };
        let (span, sf) = self.at(key.span);
        let (label, function) = (label(&key.step), &key.function);
        let found = quote_spanned!(span=> #sf::key_of(#label, #record, #function));
        let Some(elements) = key.elements else {
            return quote_spanned!(span=> #sf::Part::probe(#sf::Found::new(#found).part()));
        };
        let names: Vec<_> = (0..elements).map(|index| local("element", index)).collect();
        quote_spanned!(span=> match #found { (#(#names,)*) => #sf::Part::probe((#(#sf::Found::new(#names).part(),)*)) })
    }

    pub(super) fn operator(&self, id: NodeId, stateful: &Stateful) -> TokenStream {
        let node = &self.graph.nodes[id];
        let (span, sf) = self.at(node.name.span());
        let (step, output) = (local("step", id), type_of(Port { node: id, index: 0 }));
        let (key, mut constructor) = (self.key_type(&node.inputs[0]), self.constructor(node, stateful));
        if let [_, right] = &node.inputs[..]
            && !right.key.as_ref().is_some_and(|key| key.fits_other_side)
        {
            let ((span, sf), other) = (self.at(key_span(right)), self.key_type(right));
            constructor = quote_spanned!(span=> #sf::same_key(key, #other, #constructor));
        }
        let emitted = node.outputs - usize::from(stateful.with_late);
        let outputs = stateful.operation.has_collector().then(|| self.split_outputs(id, emitted));
        let late = stateful.with_late.then(|| {
            let late = type_of(Port { node: id, index: emitted });
            quote_spanned!(span=> let #late = #sf::input_of(&#step);)
        });
        quote_spanned! {span=>
            let key = #key;
            let #step = #constructor;
            let #output = #sf::output_of(&#step);
            #outputs
            #late
        }
    }

    fn key_type(&self, input: &Input) -> TokenStream {
        let (span, sf) = self.at(key_span(input));
        let (records, probe) = (type_of(input.port), self.probe(input, &quote_spanned!(span=> record)));
        quote_spanned!(span=> #sf::key_type(#records, |record| #sf::stored(#probe)))
    }

    fn constructor(&self, node: &Node, stateful: &Stateful) -> TokenStream {
        let (span, sf) = self.at(node.name.span());
        let records = node.inputs.iter().map(|input| blamed(type_of(input.port), span));
        let (types, first) = (quote_spanned!(span=> key, #(#records),*), node.inputs[0].port);
        let timing = self.timing(node, span);
        let ttl = match &stateful.ttl {
            Some(ttl) => {
                let ttl = by_reference(ttl);
                quote_spanned!(span=> #sf::process::ttl(#timing, #ttl))
            }
            None => quote_spanned!(span=> #sf::process::no_ttl()),
        };
        let rules = match stateful.rules.map(|rules| &self.graph.nodes[rules].kind) {
            Some(Kind::Broadcast { initial, .. }) => {
                let initial = self.initial_state(initial);
                quote_spanned!(span=> #sf::process::rules(#initial))
            }
            _ => quote_spanned!(span=> #sf::process::no_rules()),
        };
        let named = |name: &str| {
            format_ident!("{}{name}", if node.inputs.len() == 2 { "co_" } else { "" }, span = span)
        };
        let shaped = |aggregate: &Aggregate| {
            let shape = if node.is_keyed() && !aggregate.keeps_the_record() { "WithKey" } else { "Bare" };
            let (fold, shape) = (self.fold(aggregate, first), Ident::new(shape, span));
            quote_spanned!(span=> #fold, #sf::aggregate::#shape)
        };
        match &stateful.operation {
            Operation::Rolling(aggregate) => match (shaped(aggregate), stateful.ttl) {
                (fold, None) => quote_spanned!(span=> #sf::aggregate::rolling(#types, #fold)),
                (fold, Some(_)) => {
                    quote_spanned!(span=> #sf::aggregate::rolling_with_ttl(#types, #ttl, #fold))
                }
            },
            Operation::AtEnd(aggregate) => {
                let fold = shaped(aggregate);
                quote_spanned!(span=> #sf::window::at_end(#types, #fold))
            }
            Operation::WindowAggregate(windowing, aggregate) => {
                let (windowing, fold) = (self.windowing(node, windowing), shaped(aggregate));
                quote_spanned!(span=> #sf::window::aggregate(#types, #windowing, #fold))
            }
            Operation::WindowFunction { windowing, constructor, function } => {
                let (windowing, constructor) =
                    (self.windowing(node, windowing), Ident::new(constructor, span));
                quote_spanned!(span=> #sf::window::#constructor(#types, #windowing, #function))
            }
            Operation::Distinct => quote_spanned!(span=> #sf::process::distinct(#types, #ttl)),
            Operation::MapWithState { initial, functions } => {
                let (constructor, initial) = (named("map_with_state"), self.initial_state(initial));
                quote_spanned!(span=> #sf::process::#constructor(#types, #ttl, #initial, #(#functions),*))
            }
            Operation::Process { initial, functions, on_timer } => {
                let (constructor, initial) = (named("process"), self.initial_state(initial));
                let on_timer = on_timer
                    .as_ref()
                    .map(|(name, function)| quote_spanned!(hidden(name.span())=> .on_timer(#function)));
                quote_spanned!(span=> #sf::process::#constructor(#types, #timing, #ttl, #rules, #initial, #(#functions),*) #on_timer)
            }
            Operation::ProcessWith(process) => {
                let (records, process) = (self.records(node, span), by_reference(process));
                quote_spanned!(span=> #sf::process::process_with(key, #records, #timing, #ttl, #rules, #process))
            }
            Operation::IntervalJoin { lower, upper, function } => {
                let (lower, upper) = (by_reference(lower), by_reference(upper));
                quote_spanned!(span=> #sf::join::interval_join(#types, #lower, #upper, #function))
            }
            #[cfg(feature = "sql")]
            Operation::Relational { constructor, arguments } => {
                let constructor = Ident::new(constructor, span);
                quote_spanned!(span=> #sf::sql::#constructor(#types, #arguments))
            }
            Operation::Join(function) if node.name == "join" && stateful.ttl.is_none() => {
                quote_spanned!(span=> #sf::join::lasting_join(#types, #function))
            }
            Operation::Join(function) => {
                let constructor = Ident::new(&node.name.to_string(), span);
                quote_spanned!(span=> #sf::join::#constructor(#types, #ttl, #function))
            }
        }
    }

    /// The type of what the operator takes: an `Either`, if it has two inputs.
    fn records(&self, node: &Node, span: Span) -> TokenStream {
        let (span, sf) = self.at(span);
        let types = node.inputs.iter().map(|input| type_of(input.port));
        if node.inputs.len() == 2 {
            quote_spanned!(span=> #sf::either(#(#types),*))
        } else {
            quote!(#(#types)*)
        }
    }

    fn timing(&self, node: &Node, span: Span) -> TokenStream {
        let (span, sf) = self.at(span);
        if node.time.is_timed {
            quote_spanned!(span=> #sf::Timed)
        } else {
            quote_spanned!(span=> #sf::Untimed)
        }
    }

    fn windowing(&self, node: &Node, Windowing { windows, modifiers }: &Windowing) -> TokenStream {
        let modifiers = modifiers.iter().map(|modifier| match (&modifier.name, modifier.argument) {
            (name, Some(given)) if name == "trigger" || name == "evictor" => {
                let ((span, sf), records) = (self.at(given.span), self.records(node, given.span));
                let name = blamed(name.clone(), span);
                quote_spanned!(span=> .#name(#sf::window::#name(#records, &*#given)))
            }
            _ => method_call(modifier),
        });
        let windowing = match windows {
            Windows::Given(windows) => {
                let ((span, sf), timing) = (self.at(windows.span), self.timing(node, windows.span));
                quote_spanned!(span=> #sf::window::windowing(#timing, &*#windows) #(#modifiers)*)
            }
            Windows::SessionBy { gap, is_processing_time, span } => {
                let ((span, sf), timing, records) =
                    (self.at(*span), self.timing(node, *span), self.records(node, *span));
                let constructor = Ident::new(
                    if *is_processing_time { "windowing_by_processing_time" } else { "windowing_by" },
                    span,
                );
                quote_spanned!(span=> #sf::window::#constructor(#timing, #records, #gap) #(#modifiers)*)
            }
        };
        // Errors about this argument and about the call then have one span, so rustc shows only one.
        let (span, sf) = self.at(node.name.span());
        quote_spanned!(span=> #sf::identity(#windowing))
    }

    pub(super) fn fold(&self, aggregate: &Aggregate, input: Port) -> TokenStream {
        let records = type_of(input);
        let (name, setting, operand) = match aggregate {
            Aggregate::BuiltIn { name, setting, operand } => {
                let given = move |setting| {
                    if name == "fold" { self.initial_state(setting) } else { by_reference(setting) }
                };
                (name, setting.iter().map(given), operand)
            }
            Aggregate::Custom(custom) => {
                let (span, sf) = self.at(custom.span);
                return quote_spanned!(span=> #sf::aggregate::custom(#records, &*#custom));
            }
            Aggregate::Together(parts, span) => {
                let ((span, sf), parts) = (self.at(*span), parts.iter().map(|part| self.fold(part, input)));
                return quote_spanned!(span=> #sf::aggregate::together(#records, (#(#parts,)*)));
            }
        };
        let (span, sf) = self.at(name.span());
        let (suffix, functions) = match operand {
            None => ("", TokenStream::new()),
            Some(Operand::Function(function)) => ("", quote!(#function)),
            Some(Operand::Field(field)) if !aggregate.keeps_the_record() => {
                ("", quote_spanned!(span=> |record| #sf::Clone::clone(&(*record).#field)))
            }
            Some(Operand::Field(field)) if name.to_string().contains("_by") => {
                ("_field", quote_spanned!(span=> |record| &(*record).#field))
            }
            Some(Operand::Field(field)) => {
                ("_field", quote_spanned!(span=> |record| &(*record).#field, |record| &mut (*record).#field))
            }
        };
        let constructor = format_ident!("{name}{suffix}", span = span);
        quote_spanned!(span=> #sf::aggregate::#constructor(#records, #(#setting,)* #functions))
    }
}
