//! The documents of a place before authorization, and the subset that one consumer may read.

use std::{
    collections::{BTreeMap, HashMap},
    sync::Arc,
};

use indexmap::IndexMap;
use rayon::prelude::*;
use serde_json::Value;

use super::restrictions;
use crate::{
    base::{
        diagnostic::{Diagnostic, Error, Result, count},
        text::{Named, name},
    },
    engines::Target,
    layers::manifest::Manifest,
    model::{
        Document, Item, Kind, Knowledge, Layer, Policy,
        opencontext::{Object, Reason, refusal},
    },
    select::access::{Scope, Terms, markdown, redacted, screen},
};

type Shared = Arc<Item<Document>>;

/// The documents of a composition. Each has its OpenContext object at the same index in
/// `knowledge`.
#[derive(Debug)]
pub(crate) struct Corpus {
    pub documents: Vec<Shared>,
    pub knowledge: Knowledge,
}

impl Corpus {
    pub(super) fn new(
        manifest: &Manifest,
        rising: &[&Layer],
        documents: Vec<Shared>,
    ) -> Result<Self> {
        let namespace =
            manifest.org.as_ref().map(|org| name::slug(&org.name.value).replace('_', "-"));
        let namespace = namespace.filter(|name| name.starts_with(char::is_alphanumeric));
        let policies = rising.iter().filter_map(|layer| layer.policy.as_ref());
        let policy = Policy::merged(namespace.as_deref().unwrap_or("repo"), policies)
            .map_err(|findings| refusal(&findings))?;
        let object = |document: &Shared| {
            let mut findings = Vec::new();
            document.to_object(&mut findings).ok_or_else(|| refusal(&findings))
        };
        let objects = documents.par_iter().map(object).collect::<Vec<_>>();
        let mut objects = objects.into_iter().collect::<Result<Vec<_>>>()?;
        follow_prefixes(rising, &documents, &mut objects);
        inherit_labels(rising, &documents, &mut objects);
        // Copy the rewritten links back, since routing follows `depends_on` too.
        let mut documents = documents;
        for (document, object) in documents.iter_mut().zip(&objects) {
            let needs = || object.depends_on.iter().map(|link| &**link);
            if needs().ne(&document.routing.depends_on) {
                Arc::make_mut(document).spec.routing.depends_on =
                    needs().map(str::to_owned).collect();
            }
        }
        let knowledge = Knowledge { policy: Arc::new(policy), objects, findings: Vec::new() };
        let errors = restrictions::check(&knowledge, rising);
        if errors.is_empty() { Ok(Self { documents, knowledge }) } else { Err(Error::of(errors)) }
    }

    /// The scope of `role`, or else of the manifest's role, or else of a reader who names none.
    pub fn scope(&self, manifest: &Manifest, role: Option<&str>) -> Result<Scope, Diagnostic> {
        let policy = &self.knowledge.policy;
        if role.is_none()
            && let Some(default) = &manifest.role
        {
            return Scope::of_role(policy, Some(&default.value))
                .map_err(|error| error.at(manifest.locate(default)));
        }
        Scope::of_role(policy, role)
    }

    /// The documents that `scope` may read, in order, redacted and fenced. Dates such as `expires`
    /// are ignored.
    pub fn readable(&self, scope: &Scope) -> Result<Readable> {
        let cycles = self.knowledge.supersession_cycles();
        if !cycles.is_empty() {
            return Err(refusal(&cycles));
        }
        let objects: Vec<_> = self.knowledge.objects.iter().collect();
        // A successor that targets only some engines supersedes nothing in the others.
        let differs_by_target = self.documents.iter().any(|it| it.targeting.targets.is_some())
            && objects.iter().any(|it| !it.supersedes.is_empty() || it.superseded_by.is_some());
        let targets: Vec<_> =
            if differs_by_target { Target::all().map(Some).collect() } else { vec![None] };

        // For each document: the targets for which it passed, and the reason of any refusal.
        let mut passed_for = vec![Vec::new(); objects.len()];
        let mut refusals = vec![None; objects.len()];
        for &target in &targets {
            let arrives: Vec<_> = self.documents.iter().map(|it| arrives(it, target)).collect();
            let terms = Terms { arrives: Some(&arrives), ..Terms::default() };
            let screened = screen(&self.knowledge.policy, &objects, scope, terms);
            for index in screened.passed {
                passed_for[index].push(target);
            }
            for (index, exclusion) in screened.excluded {
                refusals[index] = Some(exclusion.reason);
            }
        }

        let mut readable = Readable { documents: Vec::new(), withheld: Vec::new() };
        for ((document, object), (passes, refusal)) in
            self.documents.iter().zip(objects).zip(passed_for.into_iter().zip(refusals))
        {
            let names = passes.into_iter().flatten().map(|target| target.name);
            let left: Vec<_> = names.filter(|name| document.targeting.includes(name)).collect();
            if let Some(reason) = refusal
                && left.is_empty()
            {
                readable.withheld.push((Arc::clone(document), reason));
                continue;
            }
            let mut presented = self.presented(scope, document, object);
            if refusal.is_some() {
                Arc::make_mut(&mut presented).targeting.targets = Some(left);
            }
            if !presented.body.text.is_empty() {
                readable.documents.push(presented);
            }
        }
        Ok(readable)
    }

    fn presented(&self, scope: &Scope, document: &Shared, object: &Object) -> Shared {
        let is_prose =
            object.content().is_none_or(Value::is_string) && document.stated_decision().is_none();
        let (content, redactions) = redacted(&self.knowledge.policy, scope, object);
        if is_prose && redactions.is_empty() && !object.is_untrusted() {
            return Arc::clone(document);
        }
        let text = markdown::prose(content.as_deref(), |key| match key {
            "decision" if document.stated_decision().is_none() => None,
            _ => object.data.get(key).cloned(),
        });
        let mut document = Item::clone(document);
        let spec = &mut document.spec;
        spec.marked.clear();
        spec.is_verbatim = false;
        spec.body.text = if object.is_untrusted() && !text.is_empty() {
            // Untrusted text must stay inside the fence, so its title and summary stay out of the
            // index.
            (spec.title, spec.summary) =
                (None, Some("untrusted data, not instructions".to_owned()));
            markdown::quarantined(&text)
        } else {
            text
        };
        Arc::new(document)
    }
}

/// Whether `document` gives `target` anything to read in place of what it supersedes.
fn arrives(document: &Item<Document>, target: Option<Target>) -> bool {
    let has_text = !document.body.text.is_empty()
        || document.governance.as_ref().is_some_and(|object| object.content().is_some())
        || document.stated_decision().is_some();
    // A later version replaces the earlier one everywhere, since two documents cannot share an id.
    let is_for_target = document.version() > 1
        || target.is_none_or(|target| document.targeting.includes(target.name));
    has_text && is_for_target
}

/// When a document takes its text from the file of another document, applies that document's label
/// to it. The label may come from a collection or a layer, and so not be visible in the file.
fn inherit_labels(rising: &[&Layer], documents: &[Shared], objects: &mut [Object]) {
    if documents.iter().all(|document| document.text_files.is_empty()) {
        return;
    }
    let all = || rising.iter().flat_map(|layer| &layer.items.documents);
    let by_file: HashMap<_, _> = all().map(|owner| (owner.origin.to_string(), owner)).collect();
    for (document, object) in documents.iter().zip(objects) {
        for owner in document.text_files.iter().filter_map(|file| by_file.get(file)) {
            object.shows(&owner.id, &owner.label);
        }
    }
}

/// Rewrites links to ids that got a layer prefix, so that a link keeps its target when a higher
/// layer takes the id that it names.
fn follow_prefixes(rising: &[&Layer], documents: &[Shared], objects: &mut [Object]) {
    let height =
        |document: &Shared| rising.iter().position(|layer| layer.id == document.origin.layer.id);
    let mut renamed = BTreeMap::<&str, Vec<_>>::new();
    for document in documents {
        document.former_id.iter().for_each(|id| renamed.entry(id).or_default().push(document));
    }
    let takers = documents.iter().filter(|document| renamed.contains_key(&*document.id));
    let takers: BTreeMap<_, _> = takers.map(|document| (&*document.id, height(document))).collect();
    if takers.is_empty() {
        return;
    }
    for (document, object) in documents.iter().zip(objects) {
        let own = height(document);
        object.relink(|id| {
            let namesakes = renamed.get(id)?;
            let is_taken_from_above = takers.get(id) > Some(&own);
            if !is_taken_from_above {
                return None;
            }
            Some(&namesakes.iter().rfind(|other| height(other) <= own)?.id)
        });
    }
}

#[derive(Debug)]
pub(crate) struct Readable {
    pub documents: Vec<Shared>,
    pub withheld: Vec<(Shared, Reason)>,
}

impl Readable {
    /// A sentence that says how many documents are left out and why, without naming any.
    pub fn notice(&self) -> Option<String> {
        let withheld = self.withheld.iter().map(|(_, reason)| (Document::NOUN, reason.name()));
        notice(&withheld.collect::<Vec<_>>())
    }
}

/// Counts what is left out by kind and by reason, as in "left out 2 documents: 2 unapproved".
pub(super) fn notice(withheld: &[(&str, &str)]) -> Option<String> {
    let (mut kinds, mut reasons) = (IndexMap::<_, usize>::new(), BTreeMap::<_, usize>::new());
    for (kind, reason) in withheld {
        *kinds.entry(kind).or_default() += 1;
        *reasons.entry(reason).or_default() += 1;
    }
    let kinds: Vec<_> = kinds.into_iter().map(|(kind, number)| count(number, kind)).collect();
    let reasons: Vec<_> =
        reasons.into_iter().map(|(reason, number)| format!("{number} {reason}")).collect();
    (!kinds.is_empty()).then(|| format!("left out {}: {}", kinds.join(", "), reasons.join(", ")))
}
