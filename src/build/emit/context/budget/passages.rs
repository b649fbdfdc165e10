//! Splits a document into the passages that can stay or move one by one.

use std::ops::Range;

use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};

use super::weight::{self, Weight};
use crate::base::text::{floor_boundary, front_matter::trim_blank_lines};

/// A longer paragraph is split where a line ends a sentence.
const MAX_PARAGRAPH_BYTES: usize = 400;
/// How much of a section's text is searched for words such as "read this first".
const OPENING_BYTES: usize = 200;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Form {
    Heading(usize),
    Paragraph,
    /// A list item, without the lists and the code inside it.
    Item,
    /// The first two lines of a table.
    TableHead,
    Row,
    Code,
    /// The definition of a reference link.
    Definition,
    /// A comment or a horizontal rule.
    Decoration,
}

/// One or more whole lines.
#[derive(Debug)]
pub(super) struct Passage {
    /// Without the line end of its last line.
    pub range: Range<usize>,
    pub form: Form,
    /// `None` for a passage that stays only if another one needs it, as a heading does.
    pub weight: Option<Weight>,
    /// The earlier passage without which this one cannot be understood: its outer list item, its
    /// table's head, the sentence that leads into it, or else its heading.
    pub needs: Option<usize>,
}

impl Passage {
    /// The bytes that it takes in a context file, at most.
    pub fn bytes(&self) -> usize {
        self.range.len() + if matches!(self.form, Form::Item | Form::Row) { 1 } else { 2 }
    }
}

/// Where a passage starts, and how many list items it lies in.
struct Start {
    at: usize,
    form: Form,
    depth: usize,
}

fn starts(text: &str) -> Vec<Start> {
    let parser = Parser::new_ext(text, Options::ENABLE_TABLES).into_offset_iter();
    let line_start = |at: usize| text[..at].rfind('\n').map_or(0, |end| end + 1);
    let definition = |at| Start { at: line_start(at), form: Form::Definition, depth: 0 };
    let mut starts: Vec<_> =
        parser.reference_definitions().iter().map(|(_, it)| definition(it.span.start)).collect();
    let (mut depth, mut quotes) = (0, 0);
    for (event, range) in parser {
        let form = match &event {
            _ if quotes > 0 => None,
            Event::Start(Tag::Heading { level, .. }) if depth == 0 => {
                Some(Form::Heading(*level as usize))
            }
            Event::Start(Tag::HtmlBlock) if text[range.clone()].starts_with("<!--") => {
                Some(Form::Decoration)
            }
            Event::Start(Tag::Paragraph | Tag::BlockQuote(_) | Tag::HtmlBlock) => {
                Some(Form::Paragraph)
            }
            Event::Start(Tag::Item) => Some(Form::Item),
            Event::Start(Tag::TableHead) => Some(Form::TableHead),
            Event::Start(Tag::TableRow) => Some(Form::Row),
            Event::Start(Tag::CodeBlock(_)) => Some(Form::Code),
            Event::Rule => Some(Form::Decoration),
            _ => None,
        };
        starts.extend(form.map(|form| Start { at: line_start(range.start), form, depth }));
        match event {
            Event::Start(Tag::Paragraph) if depth + quotes == 0 => {
                let sentence = |at| Start { at, form: Form::Paragraph, depth };
                starts.extend(later_sentences(text, range).map(sentence));
            }
            Event::Start(Tag::Item) => depth += 1,
            Event::End(TagEnd::Item) => depth -= 1,
            Event::Start(Tag::BlockQuote(_)) => quotes += 1,
            Event::End(TagEnd::BlockQuote(_)) => quotes -= 1,
            _ => {}
        }
    }
    starts.sort_by_key(|start| start.at);
    starts.dedup_by_key(|start| start.at);
    starts
}

/// The lines of a long `paragraph` that start a sentence, but for the first.
fn later_sentences(text: &str, paragraph: Range<usize>) -> impl Iterator<Item = usize> {
    let words = if paragraph.len() > MAX_PARAGRAPH_BYTES { &text[paragraph.clone()] } else { "" };
    let starts = words.trim_end().match_indices(".\n").map(|(at, stop)| at + stop.len());
    starts
        .filter(|&at| words[at..].starts_with(char::is_uppercase))
        .map(move |at| paragraph.start + at)
}

/// The passages of `text`, in order.
pub(super) fn of(text: &str) -> Vec<Passage> {
    let starts = starts(text);
    let ends = starts.iter().skip(1).map(|start| start.at).chain([text.len()]);
    let mut reader = Reader { text, ..Reader::default() };
    for (start, end) in starts.iter().zip(ends) {
        reader.add(start, start.at..start.at + trim_blank_lines(&text[start.at..end]).len());
    }
    let mut passages = reader.passages;
    // Plain words that only lead into a list or into code are of no use without it.
    for lead in passages.iter().filter_map(|passage| passage.needs).collect::<Vec<_>>() {
        if passages[lead].weight < Some(Weight::Advice)
            && leads_on(&text[passages[lead].range.clone()])
        {
            passages[lead].weight = None;
        }
    }
    passages
}

/// What surrounds the next passage. Each number is an index into `passages`.
#[derive(Default)]
struct Reader<'a> {
    text: &'a str,
    passages: Vec<Passage>,
    /// The open headings, each with its level and the weight that it gives to its text.
    headings: Vec<(usize, usize, Option<Weight>)>,
    /// The open list items, outermost first.
    items: Vec<usize>,
    /// The paragraph that ends in a colon, right above a list, a table or code.
    lead: Option<usize>,
    table: Option<usize>,
}

impl Reader<'_> {
    fn add(&mut self, &Start { form, depth, .. }: &Start, range: Range<usize>) {
        let (index, words) = (self.passages.len(), &self.text[range.clone()]);
        self.items.truncate(depth);
        if let Form::Heading(level) = form {
            return self.add_heading(level, range);
        }
        if form == Form::Paragraph && depth == 0 {
            self.lead = None;
        }
        let outer = self.items.last().copied().or(self.lead);
        let weight = self.weigh(form, words, outer);
        let heading = self.headings.last().map(|&(index, ..)| index);
        let table = if form == Form::Row { self.table } else { None };
        let needs = table.or(outer).or(heading);
        match form {
            Form::Item => self.items.push(index),
            Form::TableHead => self.table = Some(index),
            Form::Paragraph if depth == 0 && leads_on(words) => self.lead = Some(index),
            _ => {}
        }
        self.passages.push(Passage { range, form, weight, needs });
    }

    fn add_heading(&mut self, level: usize, range: Range<usize>) {
        self.headings.retain(|&(_, above, _)| above < level);
        let above = self.headings.last().copied();
        let rest = &self.text[range.end..floor_boundary(self.text, range.end + OPENING_BYTES)];
        let opening = rest.split("\n#").next().unwrap_or_default();
        // The title of a whole document, such as "Repository guidelines", says nothing of its parts.
        let own = if range.start == 0 {
            None
        } else {
            weight::of_section(&self.text[range.clone()], opening)
        };
        let inherited = above.and_then(|(.., weight)| weight).map(|it| it.min(Weight::Guidance));
        self.headings.push((self.passages.len(), level, own.or(inherited)));
        self.lead = None;
        let needs = above.map(|(index, ..)| index);
        self.passages.push(Passage { range, form: Form::Heading(level), weight: None, needs });
    }

    fn weigh(&self, form: Form, words: &str, outer: Option<usize>) -> Option<Weight> {
        // The list after "Never commit:" is part of that rule.
        let lead = outer.map(|index| &self.passages[index]);
        let lead =
            lead.filter(|it| leads_on(&self.text[it.range.clone()])).and_then(|it| it.weight);
        let section = self.headings.last().and_then(|&(.., weight)| weight);
        Some(match form {
            Form::Heading(_) | Form::TableHead => return None,
            Form::Decoration => Weight::Reference,
            Form::Definition => Weight::Advice,
            Form::Code => weight::of_code(words, lead.or(section)),
            Form::Row => match weight::of_words(words) {
                own @ (Weight::Emphatic | Weight::Rule | Weight::Advice) => own,
                _ => section.filter(|&it| it >= Weight::Guidance).unwrap_or(Weight::Reference),
            },
            Form::Paragraph | Form::Item => match (weight::of_words(words), section) {
                (Weight::Prose | Weight::Guidance, Some(Weight::Reference)) if lead <= section => {
                    Weight::Reference
                }
                (_, Some(Weight::Emphatic)) => Weight::Emphatic,
                // An item that only follows a rule moves before one that states a rule.
                (own, _) if form == Form::Item => {
                    own.max(section.max(lead).map_or(own, |it| it.min(Weight::Advice)))
                }
                (own, _) => own,
            },
        })
    }
}

/// Whether `words` introduce what follows them, as "Never commit:" and "**Don't**" do.
fn leads_on(words: &str) -> bool {
    let is_label = words.starts_with("**") && words.ends_with("**") && !words.contains('\n');
    is_label || words.trim_end_matches(['*', '_', ' ']).ends_with([':', '：'])
}
