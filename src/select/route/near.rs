//! Near misses: edges that would have matched a request but for one mistake, such as a typo.

use std::{cmp::Reverse, collections::HashSet};

use serde::Serialize;

use super::{Edge, Graph, Request, Source};
use crate::base::text::spelling::nearest;

const MAX_NEAR_MISSES: usize = 20;
/// The most files of a request to test, since every edge is tried on each.
const MAX_FILES: usize = 50;

#[derive(Debug, Serialize)]
pub(crate) struct NearMiss<'a> {
    edge_id: String,
    pub pattern: &'a str,
    pub target_doc_id: &'a str,
    pub reason: &'static str,
}

impl Graph {
    /// The near misses of `request`, narrowest first. This scans every edge, so an answer includes
    /// them only when asked.
    pub fn near_misses(&self, request: &Request) -> Vec<NearMiss<'_>> {
        let files = &request.target_files;
        let tried = || files.iter().take(MAX_FILES);
        let fired: HashSet<_> = files
            .iter()
            .flat_map(|file| self.edges_at(file).chain(self.zone_constraints(file)))
            .map(|edge| &edge.link)
            .collect();
        let named = request.zones();
        let zones: HashSet<_> = if named.is_empty() {
            files.iter().filter_map(|file| self.zone_of(file)).collect()
        } else {
            named.iter().map(String::as_str).collect()
        };
        // A zone is a near miss if its glob nearly matches, or matches but lost to a narrower one.
        let rules = self.rules.iter().filter(|rule| {
            named.is_empty()
                && tried()
                    .any(|file| rule.pattern.matches(file) || rule.pattern.nearly_matches(file))
        });
        let near_zones: HashSet<_> = rules.map(|rule| rule.zone.as_str()).collect();
        let is_typo =
            |given: &String, value: &str| given != value && nearest(given, [value]).is_some();

        let reason = |edge: &Edge| {
            let value = edge.link.value.as_str();
            match edge.link.source {
                _ if self.nodes[edge.target].is_suppressed => None,
                Source::Path => (!fired.contains(&edge.link)
                    && tried().any(|file| edge.pattern().nearly_matches(file)))
                .then_some("glob_no_match"),
                Source::Zone => (!zones.contains(value)
                    && !fired.contains(&edge.link)
                    && (near_zones.contains(value)
                        || named.iter().take(MAX_FILES).any(|zone| is_typo(zone, value))))
                .then_some("layer_mismatch"),
                Source::Command => request
                    .command
                    .iter()
                    .any(|command| is_typo(command, value))
                    .then_some("command_mismatch"),
                Source::Doc => None,
            }
        };
        let mut misses: Vec<_> =
            self.edges.iter().filter_map(|edge| Some((&edge.link, reason(edge)?))).collect();
        misses.sort_by_cached_key(|(link, _)| Reverse(link.specificity()));
        let misses = misses.into_iter().take(MAX_NEAR_MISSES);
        misses
            .map(|(link, reason)| NearMiss {
                edge_id: link.id(),
                pattern: &link.value,
                target_doc_id: &link.target,
                reason,
            })
            .collect()
    }
}
