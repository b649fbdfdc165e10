//! Writes skills in the Agent Skills layout, in folders chosen so that each target finds one copy.

use std::sync::Arc;

use serde_json::{Map, Value};

use super::{
    File, Target,
    engine::COMMON_SKILLS,
    output::Output,
    shapes::{fields, tool_list},
    targets::{FOLDER_VARIABLES, SESSION_VARIABLES},
};
use crate::{
    base::{diagnostic::Code, text::name},
    model::{Command, Content, Item, Skill},
};

pub(crate) const PAGE: &str = "SKILL.md";
/// The key by which a skill or a command asks to be started by people only.
pub(crate) const MANUAL_ONLY: &str = "disable-model-invocation";

/// The first syntax in the body of `skill` that only the reference engine can act on.
pub(crate) fn untranslatable(skill: &Skill) -> Option<&'static str> {
    let variable = || SESSION_VARIABLES.into_iter().find(|it| skill.body.text.contains(it));
    skill.body.runs_shell().then_some("!`command`").or_else(variable)
}

pub(crate) fn names_folder(skill: &Skill) -> bool {
    FOLDER_VARIABLES.iter().any(|variable| skill.body.text.contains(variable))
}

pub(crate) fn is_manual_only(extra: &Map<String, Value>) -> bool {
    extra.get(MANUAL_ONLY).is_some_and(|value| value == true)
}

impl Output<'_> {
    /// The body of `skill` with paths for its variables, if its copy in `folder` needs that.
    fn translated_body(skill: &Skill, folder: &str) -> Option<String> {
        let [own, top] = FOLDER_VARIABLES;
        (!Target::reference().reads(folder) && names_folder(skill))
            .then(|| skill.body.text.replace(own, folder).replace(top, "."))
    }

    /// The active targets that read [`COMMON_SKILLS`].
    pub fn common_skill_readers(&self) -> impl Iterator<Item = Target> + Clone {
        self.build.targets.iter().copied().filter(|target| target.skills.reads_common)
    }

    /// The folder in which this engine gets the skill. It is the common folder, unless that would
    /// give some engine a skill or keys that are not meant for it. In that case each engine uses
    /// its own folder, if all of them have one.
    fn skill_folder(&self, home: Option<&str>) -> &'static str {
        let is_for = |target: &Target| self.targeting.includes(target.name);
        let differs = home.is_some_and(|home| home != COMMON_SKILLS)
            || self
                .common_skill_readers()
                .any(|target| !is_for(&target) || self.targeting.block(target.name).is_some());
        let all_have_own =
            self.common_skill_readers().filter(is_for).all(|target| target.skills.own.is_some());
        let is_private = !self.target.skills.reads_common
            || self.target.skills.own == home
            || (differs && all_have_own && self.common_skill_readers().nth(1).is_some());
        match self.target.skills.own {
            Some(own) if is_private => own,
            _ => COMMON_SKILLS,
        }
    }

    /// Writes `skill` for this engine, and returns the folder that holds it.
    pub fn skill(&mut self, skill: &Item<Skill>) -> String {
        self.warn_of_ceilings(&skill.to_string(), &skill.name, &skill.description);
        let kept = self.home.and_then(|home| {
            Target::skill_folders().find_map(|folder| Some((folder, name::below(home, folder)?)))
        });
        let (folder, inside) = kept.unwrap_or_else(|| {
            (self.skill_folder(skill.home), skill.compile_to.as_ref().unwrap_or(&skill.name))
        });
        let own = name::join(folder, inside);
        let blocks = self.blocks_for(folder);
        if inside.contains('/') && !self.target.skills.nests {
            let problem =
                format!("does not list {skill}, as `compile_to` puts it a level too deep");
            self.warn(
                Code::UnsupportedName,
                &problem,
                "remove `compile_to`, and update what names the old path",
            );
        }
        let path = |file: &str| name::join(&own, file);
        let page = path(PAGE);
        // An engine that would list two copies gets none of its own if it already reads another's.
        let borrows = !self.target.skills.merges_copies
            && self.targeting.block(self.target.name).is_none()
            && self.already_has_item();
        if borrows || self.emitted.files.iter().any(|file| file.path == page) {
            return own;
        }
        let translated = Self::translated_body(skill, &own);
        let (is_plain, body) = (
            blocks.is_empty() && translated.is_none(),
            translated.as_ref().unwrap_or(&skill.body.text),
        );

        let content = match &self.emitted.plain_skill_page {
            Some(plain) if is_plain => Arc::clone(plain),
            _ => {
                let mut fields = skill_fields(skill);
                fields.extend(blocks);
                let content = Content::new(self.render_page(&fields, body));
                if is_plain {
                    self.emitted.plain_skill_page = Some(Arc::clone(&content));
                }
                content
            }
        };
        self.finished_page(page, content, body.len(), &skill.body);
        self.emitted.files.extend(skill.assets.iter().map(|it| File::copy_of(it, path(&it.path))));
        own
    }

    /// Writes a command as a skill in `folder`, for an engine that has no commands. Returns the
    /// skill's name, or `None` if the command is left out.
    pub fn command_as_skill(&mut self, command: &Item<Command>, folder: &str) -> Option<String> {
        let name = name::slug(&command.name);
        if name::check(&name).is_err() || self.build.skill_names.contains(name.as_str()) {
            let problem = format!(
                "gets commands as skills, and {command} is left out, as no skill can be called `{name}`"
            );
            self.warn(
                Code::UnsupportedName,
                &problem,
                "give the command a name of letters and digits that no skill has",
            );
            return None;
        }
        let description = command.summary();
        self.warn_of_ceilings(&command.to_string(), &name, &description);
        let manual = command.extra.get(MANUAL_ONLY).cloned().unwrap_or_default();
        let fields = self.with_block(fields([
            ("name", name.as_str().into()),
            ("description", description.into()),
            (MANUAL_ONLY, manual),
        ]));
        self.page_of(
            format!("{folder}/{name}/{PAGE}"),
            &fields,
            &command.with_arguments_in_words(),
            &command.body,
        );
        Some(name)
    }

    fn warn_of_ceilings(&mut self, item: &str, name: &str, description: &str) {
        let skills = &self.target.engine().profile().skills;
        let past = |text: &str, ceiling: usize| {
            (text.len() > ceiling).then(|| text.chars().count()).filter(|&length| length > ceiling)
        };
        if let Some((ceiling, effect)) = skills.description_ceiling
            && let Some(length) = past(description, ceiling)
        {
            let problem = format!(
                "{effect} {item}: its description has {length} characters, and the ceiling is {ceiling}"
            );
            self.warn(Code::OverCeiling, &problem, "shorten the description");
        }
        if let Some(ceiling) = skills.name_ceiling
            && let Some(length) = past(name, ceiling)
        {
            let problem = format!(
                "drops {item}: its name has {length} characters, and the ceiling is {ceiling}"
            );
            self.warn(Code::OverCeiling, &problem, "shorten the name");
        }
    }
}

fn skill_fields(skill: &Item<Skill>) -> Map<String, Value> {
    let mut fields = fields([
        ("name", skill.name.as_str().into()),
        ("description", skill.description.as_str().into()),
        ("allowed-tools", tool_list(skill.allowed_tools.as_deref())),
        ("disallowed-tools", tool_list(skill.disallowed_tools.as_deref())),
    ]);
    fields.extend(skill.extra.clone());
    fields
}
