//! Makes the context files fit the manifest's `budget`, by moving text to the store.
//!
//! Reference moves first and rules last, as [`weight`] tells them apart. A section that moves is
//! stored whole, and its heavier passages stay with its pointer. Each step goes through the layer
//! of lowest precedence first, and there through the largest document first. The last step usually
//! frees more than was needed, so the heaviest text that then fits comes back.

mod passages;
mod plan;
mod report;
mod topics;
mod weight;

use std::cmp::Reverse;

use super::{
    draft::{ContextDraft, StoreDetail},
    inline::InlineDocument,
};
use crate::{
    base::diagnostic::Diagnostic,
    layers::manifest::Budget,
    model::{Document, Item, SCHEMA},
};
use plan::{LEAF, Plan, Step};
use weight::Weight;

/// An agent reads a file of the store whole, so sections are joined up to this size at first.
const SMALL_FILE: usize = 12_000;

/// The steps while the index is in the context file. They move no section with its subsections.
const FIRST_STEPS: [Step; 2] = [
    Step { keeps: Some(Weight::Prose), folds: 0, least: 150 },
    Step { keeps: Some(Weight::Guidance), folds: 0, least: 150 },
];

const LATER_STEPS: [Step; 7] = [
    Step { keeps: Some(Weight::Guidance), folds: SMALL_FILE, least: 50 },
    Step { keeps: Some(Weight::Advice), folds: SMALL_FILE, least: 1 },
    Step { keeps: Some(Weight::Rule), folds: SMALL_FILE, least: 1 },
    Step { keeps: Some(Weight::Rule), folds: usize::MAX, least: 1 },
    Step { keeps: Some(Weight::Emphatic), folds: SMALL_FILE, least: 1 },
    Step { keeps: Some(Weight::Emphatic), folds: usize::MAX, least: 1 },
    Step { keeps: None, folds: usize::MAX, least: 1 },
];

/// A plan only estimates sizes, so it may take this many tries to reach one.
const TRIES: usize = 4;

/// Moves text to the store until `draft` fits `budget`. Returns a note for each text that moved.
pub(super) fn fit(
    draft: &mut ContextDraft<'_>,
    budget: Budget,
) -> Result<Vec<Diagnostic>, Diagnostic> {
    let is_over = |draft: &ContextDraft<'_>| draft.largest(None).filter(|it| it.1 > budget.bytes);
    if budget.overflows && is_over(draft).is_some() {
        let plans = order(&draft.parts).into_iter().map(|at| (at, Plan::new(&draft.parts[at])));
        let mut fitter = Fitter { plans: plans.collect(), draft, bytes: budget.bytes };
        fitter.shrink();
        fitter.refill();
    }
    match is_over(draft) {
        Some((file, bytes)) => Err(report::over(draft, budget, file, bytes)),
        None => Ok(report::notes(draft)),
    }
}

fn may_move(document: &Item<Document>) -> bool {
    !document.declares_delivery
        && document.kind != "constraint"
        && !document.name.eq_ignore_ascii_case(SCHEMA)
}

/// The indexes of the parts that may move: the lowest layer first, and within it the largest first.
fn order(parts: &[InlineDocument<'_>]) -> Vec<usize> {
    let mut order: Vec<_> = (0..parts.len()).filter(|&at| may_move(parts[at].document)).collect();
    let layer = |index: usize| &parts[index].document.origin.layer.id;
    for run in order.chunk_by_mut(|&a, &b| layer(a) == layer(b)) {
        run.sort_by_key(|&index| Reverse(parts[index].bytes()));
    }
    order
}

struct Fitter<'d, 'a> {
    draft: &'d mut ContextDraft<'a>,
    /// In the order in which they move, each with the index of its part.
    plans: Vec<(usize, Plan<'a>)>,
    bytes: usize,
}

impl Fitter<'_, '_> {
    /// The size of the largest file that holds the document of a plan.
    fn size(&self, plan: usize) -> usize {
        let document = self.draft.parts[self.plans[plan].0].document;
        self.draft.largest(Some(document)).map_or(0, |(_, bytes)| bytes)
    }

    fn excess(&self, plan: usize) -> usize {
        self.size(plan).saturating_sub(self.bytes)
    }

    fn apply(&mut self, plan: usize) {
        let (part, plan) = &mut self.plans[plan];
        let cuts = plan.cuts(self.draft);
        self.draft.set_cuts(*part, cuts);
    }

    fn shorten(&mut self, detail: StoreDetail) {
        if self.draft.largest(None).is_some_and(|(_, bytes)| bytes > self.bytes) {
            self.draft.shorten(detail);
        }
    }

    fn shrink(&mut self) {
        self.take(&FIRST_STEPS);
        self.shorten(StoreDetail::Pointers);
        self.take(&LATER_STEPS);
        // Now a moved document leaves no pointer, so even the smallest one saves something.
        self.shorten(StoreDetail::IndexOnly);
        for plan in 0..self.plans.len() {
            if self.excess(plan) > 0 && self.plans[plan].1.store_whole() {
                self.apply(plan);
            }
        }
    }

    /// Takes each step with the smallest sections first, until the files fit.
    fn take(&mut self, steps: &[Step]) {
        for (&step, level) in
            steps.iter().flat_map(|step| (0..=LEAF).rev().map(move |it| (step, it)))
        {
            for plan in 0..self.plans.len() {
                // The last try takes all that the step allows.
                for left in (0..TRIES).rev() {
                    let excess = self.excess(plan);
                    let wanted = if left == 0 { usize::MAX } else { excess };
                    if excess == 0 || !self.plans[plan].1.shrink(step, level, wanted) {
                        break;
                    }
                    self.apply(plan);
                }
            }
        }
    }

    fn refill(&mut self) {
        for weight in Weight::HEAVIEST_FIRST {
            // Filling the last tenth with scraps of prose would help nobody.
            let enough = if weight >= Weight::Guidance { self.bytes } else { self.bytes / 10 * 9 };
            for plan in (0..self.plans.len()).rev() {
                if self.size(plan) < enough {
                    self.restore(plan, weight);
                }
            }
        }
    }

    fn restore(&mut self, plan: usize, weight: Weight) {
        let before = self.plans[plan].1.choice.clone();
        let mut room = self.bytes - self.size(plan);
        for _ in 0..TRIES {
            if !self.plans[plan].1.restore(weight, room) {
                return;
            }
            self.apply(plan);
            let excess = self.excess(plan);
            if excess == 0 {
                return;
            }
            room = room.saturating_sub(excess.max(room / 8));
            self.plans[plan].1.choice = before.clone();
            self.apply(plan);
        }
    }
}
