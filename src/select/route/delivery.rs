//! Decides which of the selected documents are inlined in the answer, within the byte budget.

use std::cmp::Reverse;

use super::{
    AnswerList, ContentMode, Request,
    answer::{Answer, Delivery, Dropped, Overrun, Served},
    cap::Room,
};

/// The largest document that is inlined, in bytes, unless the request asks for all content.
const SMALL_DOCUMENT_BYTES: usize = 4096;

pub(super) fn decide(answer: &mut Answer<'_>, request: &Request) {
    let (budget, mode) = (request.budget(), request.content_mode.unwrap_or(ContentMode::Auto));
    let room = request.cap().map(|cap| Room::new(answer, cap));
    let omits_templates =
        mode != ContentMode::Always && request.command.as_deref() != Some(Request::SCAFFOLD);
    // A constraint applies whatever the plan is about, so it is never irrelevant. Filtering comes
    // before budgeting, so that dropped documents use none of the budget.
    let is_irrelevant = |served: &mut Served<'_>| {
        !served.node.is_constraint()
            && served
                .relevance
                .zip(request.min_relevance)
                .is_some_and(|(score, minimum)| score < minimum)
    };
    let expanded = answer.expanded.iter_mut().map(|expanded| &mut expanded.documents);
    let (mut mandatory, mut candidates) = (Vec::new(), Vec::new());
    let lists = [
        (AnswerList::Templates, &mut answer.base.templates),
        (AnswerList::Documents, &mut answer.base.documents),
    ];
    for (class, list) in lists.into_iter().chain(expanded.map(|it| (AnswerList::Expanded, it))) {
        answer
            .trace
            .irrelevant
            .extend(list.extract_if(.., is_irrelevant).map(|served| (class, served.doc_id)));
        for served in list {
            if class == AnswerList::Templates && omits_templates {
                (served.delivery, served.omit_reason) =
                    (Delivery::Omitted, Some("policy:non_scaffold_command"));
            } else if served.source_path.is_none() && room.is_none() {
                mandatory.push(served);
            } else if served.source_path.is_none()
                || mode == ContentMode::Always
                || (mode == ContentMode::Auto
                    && (served.content_bytes <= SMALL_DOCUMENT_BYTES
                        || served.node.is_constraint()))
            {
                candidates.push((class, served));
            }
        }
    }

    let mandatory_bytes = mandatory.iter().map(|served| served.content_bytes).sum();
    let budget = room.as_ref().map_or(budget, |room| room.bytes);
    let Some(mut left) = budget.checked_sub(mandatory_bytes) else {
        mandatory.sort_by_key(|served| Reverse(served.content_bytes));
        answer.trace.overrun = Some(Overrun {
            error: "BUDGET_EXCEEDED_MANDATORY",
            compile_id: String::new(),
            message: format!(
                "the documents that have no file here need {mandatory_bytes} bytes: raise `max_inline_bytes`, or name fewer files"
            ),
            mandatory_bytes,
            max_inline_bytes: budget,
            offending_doc_ids: mandatory.iter().map(|served| served.doc_id.to_owned()).collect(),
        });
        return;
    };
    mandatory.into_iter().for_each(Served::inline);
    let score = |served: &Served<'_>| served.relevance.unwrap_or(-1.0);
    candidates.sort_by(|(class_a, a), (class_b, b)| {
        (b.node.is_constraint().cmp(&a.node.is_constraint()))
            .then(class_a.cmp(class_b))
            .then(score(b).total_cmp(&score(a)))
            .then(a.priority.cmp(&b.priority))
            .then_with(|| a.node.sort_key().cmp(&b.node.sort_key()))
    });
    for (_, served) in candidates {
        match left.checked_sub(room.as_ref().map_or(served.content_bytes, |room| room.cost(served)))
        {
            Some(rest) => {
                left = rest;
                served.inline();
            }
            None => answer.trace.dropped.push(Dropped {
                doc_id: served.doc_id,
                bytes: served.content_bytes,
                reason: "inline_budget_exceeded",
            }),
        }
    }
}
