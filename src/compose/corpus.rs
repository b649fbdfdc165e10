//! The documents of a place before anyone is authorized, and those that one consumer may read.

use std::{collections::BTreeMap, sync::Arc};

use rayon::prelude::*;
use serde_json::Value;

use super::{Findings, Why};
use crate::{
    diagnostic::{Code, Diagnostic, Result, count},
    manifest::Manifest,
    model::{Document, Item, Layer},
    opencontext::{Object, Reason, refusal},
    resolve::{Knowledge, Policy, Scope, Terms, markdown, redacted, screen},
    text::name,
};

type Shared = Arc<Item<Document>>;

/// Each document of a composition, and at the same position its object.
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
            document.object(&mut findings).ok_or_else(|| refusal(&findings))
        };
        let objects = documents.par_iter().with_min_len(64).map(object).collect::<Vec<_>>();
        let mut objects = objects.into_iter().collect::<Result<Vec<_>>>()?;
        follow_prefixes(rising, &documents, &mut objects);
        // Routing follows the same links.
        let mut documents = documents;
        for (document, object) in documents.iter_mut().zip(&objects) {
            let needs = || object.depends_on.iter().map(|link| &**link);
            if needs().ne(&document.routing.depends_on) {
                Arc::make_mut(document).spec.routing.depends_on =
                    needs().map(str::to_owned).collect();
            }
        }
        Ok(Self {
            documents,
            knowledge: Knowledge { policy: Arc::new(policy), objects, findings: Vec::new() },
        })
    }

    /// The scope of `role`, or else of the manifest's role, or else of anyone.
    pub fn scope(&self, manifest: &Manifest, role: Option<&str>) -> Result<Scope, Diagnostic> {
        let policy = &self.knowledge.policy;
        match manifest.role.as_ref().filter(|_| role.is_none()) {
            Some(role) => Scope::of_role(policy, Some(&role.value))
                .map_err(|error| error.at(manifest.locate(role))),
            None => Scope::of_role(policy, role),
        }
    }

    /// What `scope` gets, redacted and fenced, in order. Time counts for nothing.
    pub fn readable(&self, scope: &Scope) -> Result<Readable> {
        let cycles = self.knowledge.supersession_cycles();
        if !cycles.is_empty() {
            return Err(refusal(&cycles));
        }
        let objects: Vec<_> = self.knowledge.objects.iter().collect();
        let mut screened = screen(&self.knowledge.policy, &objects, scope, Terms::default());
        screened.passed.sort_unstable();
        let present = |index: usize| self.presented(scope, &self.documents[index], objects[index]);
        let withheld = screened
            .excluded
            .into_iter()
            .map(|(index, exclusion)| (Arc::clone(&self.documents[index]), exclusion.reason));
        Ok(Readable {
            documents: screened
                .passed
                .into_iter()
                .map(present)
                .filter(|document| !document.body.text.is_empty())
                .collect(),
            withheld: withheld.collect(),
        })
    }

    fn presented(&self, scope: &Scope, document: &Shared, object: &Object) -> Shared {
        let is_prose = object.content().is_none_or(Value::is_string)
            && document.governed("decision").is_none();
        if is_prose && !object.is_untrusted() {
            return Arc::clone(document);
        }
        let (content, _) = redacted(&self.knowledge.policy, scope, object);
        let text = markdown::prose(content.as_deref(), |key| document.governed(key).cloned());
        let mut document = Item::clone(document);
        let spec = &mut document.spec;
        spec.marked.clear();
        spec.is_verbatim = false;
        spec.body.text = if object.is_untrusted() && !text.is_empty() {
            // Its own words stay inside the fence, so they cannot stand in an index either.
            (spec.title, spec.summary) =
                (None, Some("untrusted data, not instructions".to_owned()));
            markdown::quarantined(&text)
        } else {
            text
        };
        Arc::new(document)
    }
}

/// A link keeps its meaning when a higher layer takes the id that it names.
fn follow_prefixes(rising: &[&Layer], documents: &[Shared], objects: &mut [Object]) {
    let height = |document: &Shared| {
        rising.iter().position(|layer| layer.id.kind == document.origin.layer.kind)
    };
    let mut renamed = BTreeMap::<&str, Vec<_>>::new();
    for document in documents {
        document.former_id.iter().for_each(|id| renamed.entry(id).or_default().push(document));
    }
    let takers = documents.iter().filter(|document| renamed.contains_key(&*document.id));
    let takers: BTreeMap<_, _> = takers.map(|document| (&*document.id, height(document))).collect();
    for (document, object) in documents.iter().zip(objects).filter(|_| !takers.is_empty()) {
        let own = height(document);
        object.relink(|id| {
            let namesakes = renamed.get(id).filter(|_| takers.get(id) > Some(&own))?;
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
    /// How many documents are left out, and why. It names none.
    pub fn notice(&self) -> Option<String> {
        let mut reasons = BTreeMap::<_, usize>::new();
        for (_, reason) in &self.withheld {
            *reasons.entry(reason).or_default() += 1;
        }
        let reasons: Vec<_> =
            reasons.iter().map(|(reason, number)| format!("{number} {reason}")).collect();
        (!reasons.is_empty()).then(|| {
            format!("left out {}: {}", count(self.withheld.len(), "document"), reasons.join(", "))
        })
    }
}

/// The documents that a build may write. Where nothing is governed, that is all of them.
pub(super) fn authorized(
    manifest: &Manifest,
    rising: &[&Layer],
    documents: Vec<Shared>,
    found: &mut Findings,
) -> Result<Vec<Shared>> {
    let has_policy = manifest.role.is_some() || rising.iter().any(|layer| layer.policy.is_some());
    if !has_policy && documents.iter().all(|document| document.governance.is_none()) {
        return Ok(documents);
    }
    let corpus = Corpus::new(manifest, rising, documents)?;
    let readable = corpus.readable(&corpus.scope(manifest, None)?)?;
    for (document, reason) in &readable.withheld {
        found.drop(document, Why::Excluded(reason.name()));
        if *reason == Reason::SourceUnavailable {
            let message = format!(
                "{document} is left out, as a build reads files alone and its `content_uri` needs an adapter"
            );
            let hint = "copy the text into the layer, or have agents get it with `agent-ctx context resolve`";
            found.push(
                Diagnostic::new(Code::Unavailable, message)
                    .in_file(&document.origin)
                    .with_hint(hint),
            );
        }
    }
    let note = |notice| {
        Diagnostic::new(Code::Withheld, notice).with_hint(
            "`agent-ctx explain` lists them, and `compose.role` says whose context this is",
        )
    };
    found.diagnostics.extend(readable.notice().map(note));
    Ok(readable.documents)
}
