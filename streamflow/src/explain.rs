//! A job's plan as text, and as a Mermaid flowchart.

use crate::runtime::plan::{Plan, StepPlan};
use std::fmt::Write;

fn steps_of(plan: &Plan, stage: usize) -> impl Iterator<Item = (usize, &StepPlan)> {
    plan.steps.iter().enumerate().filter(move |(_, step)| step.stage == stage)
}

fn title(step: &StepPlan) -> String {
    let name = step.name.map(|name| format!(" {name:?}")).unwrap_or_default();
    format!("{}{name} (line {})", step.operation, step.line)
}

pub(crate) fn text(plan: &Plan) -> String {
    let mut text = String::new();
    for (stage, kind) in plan.stages.iter().enumerate() {
        let _ = writeln!(text, "stage {}: one loop, {}", stage + 1, kind.description());
        for (index, step) in steps_of(plan, stage) {
            let _ = write!(text, "  #{} {}", index + 1, title(step));
            if step.inputs.len() > 1 || step.inputs.first().is_some_and(|input| input + 1 != index) {
                let numbers: Vec<_> = step.inputs.iter().map(|input| format!("#{}", input + 1)).collect();
                let _ = write!(text, ", from {}", numbers.join(" and "));
            }
            text.extend(step.feedback.map(|last| format!(", fed back from #{}", last + 1)));
            text.extend(step.notes.iter().flat_map(|note| [", ", note]));
            text.push('\n');
        }
    }
    text + "On one thread, all stages are one loop.\n"
}

pub(crate) fn mermaid(plan: &Plan) -> String {
    let mut chart = "flowchart TD\n".to_owned();
    for (stage, kind) in plan.stages.iter().enumerate() {
        let _ = writeln!(chart, "  subgraph stage{0} [\"stage {0}: {1}\"]", stage + 1, kind.description());
        for (index, step) in steps_of(plan, stage) {
            let notes: String = step.notes.iter().map(|note| format!("<br>{}", escaped(note))).collect();
            let _ = writeln!(chart, "    step{}[\"{}{notes}\"]", index + 1, escaped(&title(step)));
        }
        chart.push_str("  end\n");
    }
    for (index, step) in plan.steps.iter().enumerate() {
        for &input in step.inputs {
            let arrow = if plan.steps[input].stage == step.stage { "-->" } else { "==>|exchange|" };
            let _ = writeln!(chart, "  step{} {arrow} step{}", input + 1, index + 1);
        }
        chart.extend(
            step.feedback.map(|last| format!("  step{} -.->|feedback| step{}\n", last + 1, index + 1)),
        );
    }
    chart
}

/// Writes anything that Mermaid, Markdown or HTML might act on as an entity code.
fn escaped(text: &str) -> String {
    let is_inside_a_word = |at: usize| {
        text[..at].ends_with(char::is_alphanumeric) && text[at + 1..].starts_with(char::is_alphanumeric)
    };
    let escape = |(at, letter): (usize, char)| match letter {
        '_' if is_inside_a_word(at) => letter.to_string(),
        _ if letter.is_alphanumeric() || " (),-".contains(letter) => letter.to_string(),
        _ => format!("#{};", u32::from(letter)),
    };
    text.char_indices().map(escape).collect()
}
