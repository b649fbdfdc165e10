//! Which parts of one document are in the store, and which of their passages stay all the same.

use std::{
    cell::OnceCell,
    cmp::Reverse,
    collections::{BTreeMap, HashMap},
    ops::Range,
    sync::Arc,
};

use super::{
    passages::{self, Form, Passage},
    topics::{self, Vocabulary},
    weight::{self, Weight},
};
use crate::{
    base::text::front_matter::trim_blank_lines,
    build::emit::{
        Reason, Stored,
        context::{
            draft::{ContextDraft, heading_of},
            inline::{Cut, InlineDocument, Kept},
        },
        store::Sections,
    },
    model::{Document, Item},
};

/// About the bytes of a pointer, without the ids and the title in it.
const POINTER_BYTES: usize = 100;

/// Passages that can become one file of the store.
#[derive(Debug, Clone)]
struct Span {
    /// Starts with its heading, if it has one.
    passages: Range<usize>,
    /// Spans of one level never overlap. Text with no heading below it has the level [`LEAF`], a
    /// section with subsections that of its heading, and the whole document 0.
    level: usize,
}

pub(super) const LEAF: usize = 7;

/// One step towards the budget.
#[derive(Debug, Clone, Copy)]
pub(super) struct Step {
    /// The lightest passages that stay. With `None`, none does.
    pub keeps: Option<Weight>,
    /// The largest section that may move together with its subsections.
    pub folds: usize,
    /// A move that saves fewer bytes is not made.
    pub least: usize,
}

#[derive(Clone)]
pub(super) struct Choice {
    /// The spans that are in the store, by their first passage.
    moved: BTreeMap<usize, Span>,
    /// Whether each passage is in the context file.
    stays: Vec<bool>,
}

pub(super) struct Plan<'a> {
    document: &'a Arc<Item<Document>>,
    /// The sections that their author marked to be read on demand.
    marked: Vec<Cut>,
    sections: Sections<'a>,
    passages: Vec<Passage>,
    spans: Vec<Span>,
    pub choice: Choice,
    /// The id of each section that has moved, by its first passage.
    ids: HashMap<usize, String>,
    vocabulary: OnceCell<Vocabulary>,
}

impl<'a> Plan<'a> {
    pub fn new(part: &InlineDocument<'a>) -> Self {
        let (document, marked) = (part.document, part.cuts.clone());
        let mut passages = passages::of(&document.body.text);
        for passage in &mut passages {
            let cut = marked.get(marked.partition_point(|it| it.range.end <= passage.range.start));
            if cut.is_some_and(|cut| cut.range.start <= passage.range.start) {
                let nowhere = passage.range.start..passage.range.start;
                *passage = Passage { range: nowhere, form: Form::Item, weight: None, needs: None };
            }
        }
        let choice = Choice { moved: BTreeMap::new(), stays: vec![true; passages.len()] };
        let (spans, ids, vocabulary) = (spans(&passages), HashMap::new(), OnceCell::new());
        Self {
            document,
            marked,
            sections: Sections::of(document),
            passages,
            spans,
            choice,
            ids,
            vocabulary,
        }
    }

    fn text(&self, range: Range<usize>) -> &'a str {
        &self.document.body.text[range]
    }

    fn is_whole(&self, span: &Span) -> bool {
        span.passages.len() == self.passages.len()
    }

    fn heading(&self, span: &Span) -> Option<&Passage> {
        self.passages.get(span.passages.start).filter(|it| matches!(it.form, Form::Heading(_)))
    }

    /// The bytes of the document that `span` covers.
    fn range(&self, span: &Span) -> Range<usize> {
        let start = self.passages[span.passages.start].range.start;
        let end = self.passages.get(span.passages.end).map(|next| next.range.start);
        let text = self.text(start..end.unwrap_or(self.document.body.text.len()));
        start..start + trim_blank_lines(text).len()
    }

    fn pointer_bytes(&self, span: &Span) -> usize {
        POINTER_BYTES + self.document.id.len() + 2 * self.heading(span).map_or(0, Passage::bytes)
    }

    /// Which passages of `span` would stay, if only those of the weight `keeps` and above did.
    fn thinned(&self, span: &Span, keeps: Option<Weight>) -> Vec<bool> {
        let first = span.passages.start;
        let mut stays = vec![false; span.passages.len()];
        stays[0] = self.heading(span).is_some();
        for index in span.passages.clone().rev() {
            let passage = &self.passages[index];
            stays[index - first] |=
                self.choice.stays[index] && keeps.is_some() && passage.weight >= keeps;
            if let Some(needed) = passage.needs.and_then(|it| it.checked_sub(first)) {
                stays[needed] |= stays[index - first];
            }
        }
        stays
    }

    fn saving(&self, span: &Span, keeps: Option<Weight>) -> usize {
        let bytes = |stays: &[bool]| -> usize {
            let passages = self.passages[span.passages.clone()].iter().zip(stays);
            passages.filter(|(_, stays)| **stays).map(|(passage, _)| passage.bytes()).sum()
        };
        let inner = self.choice.moved.range(span.passages.clone());
        let pointers: usize = inner.map(|(_, inner)| self.pointer_bytes(inner)).sum();
        (bytes(&self.choice.stays[span.passages.clone()]) + pointers)
            .saturating_sub(bytes(&self.thinned(span, keeps)) + self.pointer_bytes(span))
    }

    fn may_move(&self, span: &Span, step: Step) -> bool {
        let around = self.choice.moved.range(..=span.passages.start).next_back();
        match around.filter(|(_, outer)| outer.passages.end >= span.passages.end) {
            Some((_, outer)) => outer.passages == span.passages,
            None => span.level == LEAF || self.range(span).len() <= step.folds,
        }
    }

    /// Moves spans of one `level`, the largest saving first, until about `wanted` bytes are saved.
    /// Returns whether any moved.
    pub fn shrink(&mut self, step: Step, level: usize, wanted: usize) -> bool {
        let spans = self.spans.iter().filter(|it| it.level == level && self.may_move(it, step));
        let savings = spans.map(|span| (self.saving(span, step.keeps), span.clone()));
        let mut savings: Vec<_> = savings.filter(|(saving, _)| *saving >= step.least).collect();
        savings.sort_by_key(|&(saving, _)| Reverse(saving));
        let mut saved = 0;
        for (saving, span) in savings {
            if saved >= wanted {
                break;
            }
            saved += saving;
            self.store(span, step.keeps);
        }
        saved > 0
    }

    fn store(&mut self, span: Span, keeps: Option<Weight>) {
        let stays = self.thinned(&span, keeps);
        self.choice.stays[span.passages.clone()].copy_from_slice(&stays);
        let inner: Vec<_> =
            self.choice.moved.range(span.passages.clone()).map(|it| *it.0).collect();
        for first in inner {
            self.choice.moved.remove(&first);
        }
        self.choice.moved.insert(span.passages.start, span);
    }

    /// Moves all of the document. Returns whether that changed anything.
    pub fn store_whole(&mut self) -> bool {
        let is_new = self.choice.stays.iter().skip(1).any(|&stays| stays)
            || !self.choice.moved.values().any(|span| self.is_whole(span));
        if !self.passages.is_empty() {
            self.store(Span { passages: 0..self.passages.len(), level: 0 }, None);
        }
        is_new && !self.passages.is_empty()
    }

    /// Brings back passages of one `weight`, for at most `room` bytes. Returns whether any came back.
    pub fn restore(&mut self, weight: Weight, mut room: usize) -> bool {
        let mut is_changed = false;
        for span in self.choice.moved.values().cloned().collect::<Vec<_>>() {
            for index in span.passages.clone() {
                if self.passages[index].weight != Some(weight) {
                    continue;
                }
                let chain = std::iter::successors(Some(index), |&it| self.passages[it].needs);
                let missing: Vec<_> = chain.take_while(|&it| !self.choice.stays[it]).collect();
                match room.checked_sub(missing.iter().map(|&it| self.passages[it].bytes()).sum()) {
                    Some(left) => room = left,
                    // A rule stands by itself, while other text must not have gaps.
                    None if weight >= Weight::Advice => continue,
                    None => break,
                }
                for index in missing {
                    (self.choice.stays[index], is_changed) = (true, true);
                }
            }
            let is_back = |it: usize| self.choice.stays[it] || self.passages[it].weight.is_none();
            if span.passages.clone().all(is_back) {
                self.choice.stays[span.passages.clone()].fill(true);
                self.choice.moved.remove(&span.passages.start);
            }
        }
        is_changed
    }

    /// Every part of the document that is in the store, in order.
    pub fn cuts(&mut self, draft: &mut ContextDraft<'_>) -> Vec<Cut> {
        let moved: Vec<_> = self.choice.moved.values().cloned().collect();
        let mut cuts: Vec<_> = moved.iter().map(|span| self.cut(span, draft)).collect();
        cuts.extend(self.marked.iter().cloned());
        cuts.sort_by_key(|cut| (cut.range.start, Reverse(cut.range.end)));
        // A marked section goes along with the one that holds it.
        cuts.dedup_by(|inner, outer| inner.range.start < outer.range.end);
        cuts
    }

    fn cut(&mut self, span: &Span, draft: &mut ContextDraft<'_>) -> Cut {
        let (document, range) = (self.document, self.range(span));
        let own = self.heading(span).map(|heading| heading.range.clone());
        let (mut stored, heading, range) = if self.is_whole(span) {
            let stored = Stored::whole(draft.store, document, Reason::Budget);
            (stored, Some(heading_of(document, own.clone())), 0..document.body.text.len())
        } else {
            let title =
                own.clone().map_or("the opening".to_owned(), |it| topics::title(self.text(it)));
            let id = self.ids.entry(span.passages.start);
            let id = id.or_insert_with(|| draft.claim_id(document, &title)).clone();
            let stored = Stored::section(
                draft.store,
                &self.sections,
                id,
                range.clone(),
                Reason::Budget,
                &title,
            );
            (stored, None, own.as_ref().map_or(range.start, |it| it.end)..range.end)
        };
        let body = span.passages.start + usize::from(own.is_some())..span.passages.end;
        stored.describe(&self.topics(body.clone(), &stored.when));
        let gone = body.clone().filter(|&it| !self.choice.stays[it]).map(|it| &self.passages[it]);
        let gone = gone.filter(|passage| passage.weight >= Some(Weight::Advice));
        stored.rule_lines = gone.map(|it| weight::rule_lines(self.text(it.range.clone()))).sum();
        Cut { range, heading, stored, kept: self.kept(body) }
    }

    /// The highest subheadings in `body`, or else the bold labels of its passages, or its keywords.
    fn topics(&self, body: Range<usize>, title: &str) -> String {
        let passages = &self.passages[body];
        let level = |passage: &Passage| match passage.form {
            Form::Heading(level) => Some(level),
            _ => None,
        };
        if let Some(top) = passages.iter().filter_map(level).min() {
            let headings = passages.iter().filter(|passage| level(passage) == Some(top));
            return topics::listed(headings.map(|it| topics::title(self.text(it.range.clone()))));
        }
        let labels = passages.iter().filter_map(|it| topics::label(self.text(it.range.clone())));
        if labels.clone().nth(1).is_some() {
            return topics::listed(labels.map(str::to_owned));
        }
        let text = passages.first().zip(passages.last()).map(|(a, z)| a.range.start..z.range.end);
        let vocabulary = self.vocabulary.get_or_init(|| Vocabulary::of(&self.document.body.text));
        topics::listed(vocabulary.keywords(self.text(text.unwrap_or_default()), title))
    }

    /// The runs of passages in `body` that stay.
    fn kept(&self, body: Range<usize>) -> Vec<Kept> {
        let (mut runs, mut last) = (Vec::<Kept>::new(), None::<usize>);
        for index in body.filter(|&index| self.choice.stays[index]) {
            let Passage { range, form, .. } = &self.passages[index];
            let is_listed = |form: Form| matches!(form, Form::Item | Form::Row | Form::TableHead);
            match runs.last_mut() {
                Some(run) if last.is_some_and(|last| last + 1 == index) => {
                    run.range.end = range.end;
                }
                _ => runs.push(Kept {
                    range: range.clone(),
                    is_tight: last.is_some_and(|last| match form {
                        Form::Row => is_listed(self.passages[last].form),
                        _ => *form == Form::Item && self.passages[last].form == Form::Item,
                    }),
                }),
            }
            last = Some(index);
        }
        runs
    }
}

/// Each heading with its own text, each section that has subsections, and the whole document.
fn spans(passages: &[Passage]) -> Vec<Span> {
    let level = |(index, passage): (usize, &Passage)| match passage.form {
        Form::Heading(level) => Some((index, level)),
        _ => None,
    };
    let (mut spans, mut open, mut leaf) = (Vec::new(), Vec::<(usize, usize)>::new(), 0);
    for (index, level) in passages.iter().enumerate().filter_map(level).chain([(passages.len(), 0)])
    {
        spans.push(Span { passages: leaf..index, level: LEAF });
        while let Some((start, level)) = open.pop_if(|(_, above)| *above >= level) {
            if start != leaf && index - start < passages.len() {
                spans.push(Span { passages: start..index, level });
            }
        }
        open.push((index, level));
        leaf = index;
    }
    spans.push(Span { passages: 0..passages.len(), level: 0 });
    spans.retain(|span| !span.passages.is_empty());
    spans
}
