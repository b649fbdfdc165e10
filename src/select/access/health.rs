//! Validates a set of objects, and computes its health score.

use std::{borrow::Cow, collections::HashSet};

use jiff::Timestamp;
use petgraph::{algo::kosaraju_scc, graphmap::DiGraphMap};
use rayon::prelude::*;

use super::{conflicts, lifecycle::Versions};
use crate::{
    base::text::{Named, secret},
    model::{
        Knowledge, Policy,
        opencontext::{
            Authority, Check, Counts, Finding, Level, Lifecycle, Moment, Object, Pattern, Ref,
            Report, Status, UpTo, Version,
        },
    },
};

/// The checks that depend on the current time.
pub(crate) const AGEING: [Check; 4] =
    [Check::Expired, Check::NotYetValid, Check::Stale, Check::ReviewOverdue];
#[rustfmt::skip]
pub(crate) const CONFLICTS: [Check; 7] = [
    Check::DuplicateId, Check::DuplicateCanonical, Check::ConflictAmbiguous, Check::ConflictDeclared,
    Check::BrokenSupersession, Check::SupersessionCycle, Check::MultipleActiveVersions,
];

/// The kinds of secret that the standard reports on any match. Other kinds must be certain.
#[rustfmt::skip]
const STANDARD_SECRETS: [&str; 6] = [
    "an AWS access key", "a private key", "a GitHub token", "a Slack token", "a JSON web token",
    "an assigned secret",
];

impl Knowledge {
    /// Runs every check, and returns the findings, most severe first. The [`AGEING`] checks run
    /// only if `at` is given.
    pub(crate) fn examine(&self, is_strict: bool, at: Option<Timestamp>) -> Vec<Finding> {
        let (policy, objects) = (&*self.policy, self.objects.iter().collect::<Vec<_>>());
        let versions = Versions::new(&objects);
        let states = versions.states(policy, at);
        let links =
            objects.iter().flat_map(|object| object.references.iter().chain(&*object.depends_on));
        let referenced: HashSet<_> = links.map(|link| link.parts().0).collect();

        let of_object = |(index, object): (usize, &&Object)| {
            let mut findings = own_faults(policy, object, is_strict);
            findings.extend(broken_links(&versions, object));
            if !referenced.contains(&*object.id) {
                findings.extend(orphaned(policy, object));
            }
            findings.extend(duplicate(&versions, index));
            if let Some(at) = at
                && states[index] != Lifecycle::Superseded
            {
                findings.extend(ageing(policy, object, states[index], at));
            }
            findings
        };
        let mut findings = self.findings.clone();
        findings.retain(|finding| is_strict || finding.code != Check::UnknownExtension);
        findings.par_extend(objects.par_iter().enumerate().flat_map_iter(of_object));

        let active =
            objects.iter().zip(&states).filter(|(_, state)| **state != Lifecycle::Superseded);
        findings.extend(conflicts::among(
            policy,
            &active.map(|(object, _)| *object).collect::<Vec<_>>(),
        ));
        findings.extend(cycles(&versions));
        let empty_roles = policy
            .roles
            .iter()
            .filter(|(_, role)| role.include.is_empty() && role.inherits.is_empty());
        findings.extend(empty_roles.map(|(name, _)| {
            let finding =
                Finding::new(Check::EmptyScope, format!("the role `{name}` can read nothing"));
            policy
                .locate(finding, &["roles", name])
                .with_remediation("give it `include` or `inherits`")
        }));
        sort(&mut findings);
        findings
    }

    /// A finding for each group of objects that supersede each other.
    pub(crate) fn supersession_cycles(&self) -> Vec<Finding> {
        cycles(&Versions::new(&self.objects.iter().collect::<Vec<_>>()))
    }

    /// Builds a report from `findings`. Given `now`, it is a health report, which adds a score.
    pub(crate) fn report(&self, findings: Vec<Finding>, now: Option<Timestamp>) -> Report {
        let health = &self.policy.health;
        let weight = |finding: &Finding| {
            health.weights.get(finding.code.name()).map_or(finding.code.weight(), |weight| weight.0)
        };
        let objects = f64::from(u32::try_from(self.objects.len().max(1)).unwrap_or(u32::MAX));
        let score = 100.0 - 100.0 * findings.iter().map(weight).sum::<f64>() / objects;
        let score = (score.clamp(0.0, 100.0) * 10.0).round() / 10.0;

        let mut report = Report::new(findings, self.objects.len());
        report.namespace = Some(self.policy.id.clone());
        if let Some(now) = now {
            let fails =
                |finding: &Finding| finding.severity >= health.fail_on.unwrap_or(Level::Error);
            report.ok = !report.findings.iter().any(fails)
                && health.minimum_score.is_none_or(|minimum| score >= minimum.0);
            (report.generated_at, report.score) = (Some(Moment::of(now)), Some(UpTo(score)));
        }
        report
    }
}

fn sort(findings: &mut [Finding]) {
    findings.sort_by(|a, b| {
        (b.severity, a.code.name(), &a.id).cmp(&(a.severity, b.code.name(), &b.id))
    });
}

impl Report {
    pub(crate) fn new(mut findings: Vec<Finding>, objects: usize) -> Self {
        sort(&mut findings);
        let at = |level| findings.iter().filter(|finding| finding.severity == level).count();
        let of = |codes: &[Check]| {
            findings.iter().filter(|finding| codes.contains(&finding.code)).count()
        };
        let counts = Counts {
            objects,
            errors: at(Level::Error),
            warnings: at(Level::Warning),
            info: at(Level::Info),
            stale: of(&[Check::Stale]),
            expired: of(&[Check::Expired]),
            conflicting: of(&[
                Check::ConflictAmbiguous,
                Check::ConflictDeclared,
                Check::DuplicateCanonical,
            ]),
            orphaned: of(&[Check::Orphaned]),
            missing_owner: of(&[Check::MissingOwner]),
            broken_sources: of(&[Check::SourceUnavailable, Check::UnknownScheme]),
        };
        let ok = counts.errors == 0;
        Self {
            opencontext: Version::current(),
            ok,
            generated_at: None,
            namespace: None,
            score: None,
            counts: Some(counts),
            findings,
            extensions: None,
        }
    }
}

pub(super) fn missing_provenance(policy: &Policy, object: &Object) -> Option<Finding> {
    if !policy.provenance.required || !object.sources.is_empty() || object.canonical_source {
        return None;
    }
    let message = format!(
        "{} declares no source and is not marked canonical_source, but provenance is required.",
        object.id
    );
    let remedy = "add `sources`, or `canonical_source: true`";
    Some(object.finding(Check::MissingProvenance, &[], message, remedy))
}

pub(super) fn stale(policy: &Policy, object: &Object) -> Finding {
    let message = format!("{} has not been updated inside its freshness window.", object.id);
    object
        .finding(Check::Stale, &[], message, "review it, then set `updated`")
        .escalated_if(policy.freshness.stale_is_error)
}

fn own_faults(policy: &Policy, object: &Object, is_strict: bool) -> Vec<Finding> {
    let id = &object.id;
    let mut findings = Vec::from_iter(missing_provenance(policy, object));
    let mut add = |code, path: &[&str], message: String, remedy| {
        findings.push(object.finding(code, path, message, remedy));
    };

    let text = object
        .content()
        .map(|content| content.as_str().map_or_else(|| content.to_string().into(), Cow::from));
    let secrets = text.iter().flat_map(|text| secret::find(text));
    let mut kinds: Vec<_> = secrets
        .filter(|found| found.is_certain() || STANDARD_SECRETS.contains(&found.kind))
        .map(|found| found.kind)
        .collect();
    kinds.dedup();
    for kind in kinds {
        add(
            Check::SecretDetected,
            &[],
            format!("the content of {id} holds what looks like {kind}"),
            "remove the secret, and revoke it",
        );
    }
    if object.authority() == Authority::Canonical && object.is_untrusted() {
        add(
            Check::UntrustedCanonical,
            &["authority"],
            format!("{id} is canonical, yet untrusted"),
            "verify its content, or lower its authority",
        );
    }
    for (index, source) in object.sources.iter().enumerate() {
        if policy.provenance.require_digest
            && source.digest.is_none()
            && ["http://", "https://"].iter().any(|scheme| source.uri.starts_with(scheme))
        {
            add(
                Check::MissingDigest,
                &["sources", &index.to_string()],
                format!("a remote source of {id} has no digest"),
                "add its `digest`",
            );
        }
    }
    let access = &object.permissions;
    for (list, principals) in
        [("read", &access.read), ("write", &access.write), ("deny", &access.deny)]
    {
        let is_known = |name: &str| {
            name.contains('*')
                || policy.roles.contains_key(name)
                || policy.agents.contains_key(name)
        };
        for name in principals.iter().filter(|name| !is_known(name)) {
            add(
                Check::InvalidPermission,
                &["permissions", list],
                format!("{id} names `{}`, which is neither a role nor an agent", &**name),
                "correct the name, or define it",
            );
        }
    }
    if is_strict && object.status == Some(Status::Draft) {
        add(
            Check::Unapproved,
            &["status"],
            format!("{id} is a draft, so no bundle includes it"),
            "approve it, or remove it",
        );
    }
    if object.owner.is_none() {
        let finding = object.finding(
            Check::MissingOwner,
            &[],
            format!("{id} has no owner"),
            "give it `owner`, or set one under `defaults`",
        );
        findings.push(finding.escalated_if(policy.health.require_owner));
    }
    findings
}

fn broken_links(versions: &Versions<'_>, object: &Object) -> Vec<Finding> {
    let id = &object.id;
    let fault = |(key, link): (&str, &Ref)| match link.parts() {
        (target, _) if versions.of(target).is_empty() => {
            let code = if key.starts_with("supersede") {
                Check::BrokenSupersession
            } else {
                Check::BrokenReference
            };
            Some(object.finding(
                code,
                &[key],
                format!("{id} names `{link}` under `{key}`, and there is no such object"),
                "correct the id, or remove it",
            ))
        }
        (target, None) if key == "supersedes" && target == &**id => Some(object.finding(
            Check::SupersessionCycle,
            &[key],
            format!("{id} supersedes itself"),
            "name the version that it replaces, as in `@1`",
        )),
        _ => None,
    };
    object.links().filter_map(fault).collect()
}

fn orphaned(policy: &Policy, object: &Object) -> Option<Finding> {
    let mut patterns = policy.roles.values().flat_map(|role| role.include.iter()).peekable();
    let names_it = |pattern: &Pattern| object.ids().any(|id| pattern.matches(id));
    (patterns.peek().is_some() && !patterns.any(names_it)).then(|| {
        object.finding(
            Check::Orphaned,
            &[],
            format!("no role includes {}, and nothing refers to it", object.id),
            "add it to a role's `include`, or remove it",
        )
    })
}

/// The finding for a repeated id and version. It is reported once, at the second such object.
fn duplicate(versions: &Versions<'_>, index: usize) -> Option<Finding> {
    let object = versions.objects[index];
    let mut duplicates = versions
        .of(&object.id)
        .iter()
        .filter(|&&other| versions.objects[other].version() == object.version());
    let (&first, &second) = duplicates.next().zip(duplicates.next())?;
    (second == index).then(|| {
        let message = format!(
            "{} version {} is also in {}",
            object.id,
            object.version(),
            versions.objects[first].file()
        );
        object.finding(
            Check::DuplicateId,
            &["id"],
            message,
            "give one of the two a different id, or a higher `version`",
        )
    })
}

fn cycles(versions: &Versions<'_>) -> Vec<Finding> {
    let graph: DiGraphMap<usize, ()> = versions.successions().into_iter().collect();
    let finding = |mut group: Vec<usize>| {
        group.sort_unstable();
        let ids: Vec<_> =
            group.iter().map(|&index| versions.objects[index].id.to_string()).collect();
        let message =
            format!("these objects supersede each other, so none is in force: {}", ids.join(", "));
        Finding {
            ids: Some(ids),
            ..versions.objects[group[0]].finding(
                Check::SupersessionCycle,
                &["supersedes"],
                message,
                "remove one of the links",
            )
        }
    };
    kosaraju_scc(&graph).into_iter().filter(|group| group.len() > 1).map(finding).collect()
}

fn ageing(policy: &Policy, object: &Object, state: Lifecycle, at: Timestamp) -> Vec<Finding> {
    let (id, text) = (&object.id, |moment: Option<&Moment>| {
        moment.map_or(String::new(), |moment| moment.text.clone())
    });
    let by_state = match state {
        Lifecycle::Expired => Some(object.finding(
            Check::Expired,
            &["expires"],
            format!("{id} expired at {}", text(object.expiry())),
            "renew it, supersede it, or remove it",
        )),
        Lifecycle::Future => Some(object.finding(
            Check::NotYetValid,
            &["valid_from"],
            format!("{id} is valid from {}", text(object.valid_from.as_ref())),
            "no action is needed if `valid_from` is correct",
        )),
        Lifecycle::Stale => Some(stale(policy, object)),
        Lifecycle::Current | Lifecycle::Superseded => None,
    };
    let overdue = object.is_review_overdue(policy, at).then(|| {
        object.finding(
            Check::ReviewOverdue,
            &[],
            format!("the review of {id} is overdue"),
            "review it, then set `review.last_review` or `review.next_review`",
        )
    });
    by_state.into_iter().chain(overdue).collect()
}
