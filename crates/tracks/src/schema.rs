//! Roles and templates are data. `docs/schema.md` describes the file.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use crate::error::require;
use crate::{Error, Preset};

/// In a template, the hand that interacts most with the object and the tool at that step.
pub const ACTIVE_HAND: &str = "active hand";
/// A hyperedge's members are the bits of a `u32`.
pub const MAX_ROLES: usize = 32;
pub const MAX_TEMPLATES: usize = 256;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Schema {
    /// What the data is and whose. A checkpoint repeats it.
    pub description: String,
    /// Categories that fill no role.
    pub ignore: Vec<String>,
    pub roles: Vec<Role>,
    pub templates: Vec<Vec<String>>,
    /// By role. A role with no entry takes whatever no other role lists.
    pub categories: BTreeMap<String, Vec<String>>,
    /// Groups of categories that may stand in for each other.
    pub alike: Vec<Vec<String>>,
    pub mirror: Mirror,
    /// Sets of labels that are scored together (section 4.3). All of them together are the higher-order classes.
    pub families: BTreeMap<String, Vec<String>>,
    /// By label, in place of what its segments or its words say.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub parts: BTreeMap<String, crate::recording::Parts>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Role {
    pub name: String,
    pub rule: Rule,
    /// The role that this one becomes in a mirror.
    pub mirrors: Option<String>,
    /// The names by which a tracks file may give out this role, best first; its own name when empty.
    #[serde(default)]
    pub stands_for: Vec<String>,
}

/// How a role picks among its candidates. Roles are filled in this order, since later rules look at earlier choices.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Rule {
    Hand,
    Persistent,
    Object,
    MostHandled,
    Tool,
    Partner,
    Surface,
}

impl Rule {
    pub fn picks_the_object(self) -> bool {
        matches!(self, Self::Object | Self::MostHandled)
    }
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Mirror {
    /// Whether a mirrored clip keeps its label, apart from `swaps`.
    pub keeps_labels: bool,
    pub swaps: Vec<[String; 2]>,
}

impl Mirror {
    pub fn label_of_image<'a>(&'a self, label: &'a str) -> &'a str {
        let swap = self.swaps.iter().find_map(|[a, b]| (a == label).then_some(b).or((b == label).then_some(a)));
        swap.map_or(label, String::as_str)
    }
}

/// One spelling for "Left Hand", "left_hand", "leftHand" and "left-hand 2".
pub fn canonical(name: &str) -> String {
    let mut spaced = String::new();
    let mut previous = ' ';
    for letter in name.chars() {
        if previous.is_lowercase() && letter.is_uppercase() || previous.is_alphabetic() && letter.is_numeric() {
            spaced.push(' ');
        }
        spaced.extend(if letter.is_alphanumeric() { letter } else { ' ' }.to_lowercase());
        previous = letter;
    }
    let mut words: Vec<_> = spaced.split_whitespace().collect();
    if words.len() > 1 {
        words.pop_if(|word| word.chars().all(char::is_numeric));
    }
    words.join(" ")
}

/// A canonical name, and then ever fewer of its last words: a "wooden dining table" is a "dining table" and a "table".
pub(crate) fn endings(name: &str) -> impl Iterator<Item = &str> {
    std::iter::successors(Some(name), |name| Some(name.split_once(' ')?.1))
}

impl Schema {
    /// The preset's schema under the TOML text `overrides`, which needs to say only what differs.
    pub fn new(preset: Preset, overrides: &str) -> Result<Self, Error> {
        let parse = |text| toml::from_str::<Self>(text).map_err(Error::whole);
        let base = parse(match preset {
            Preset::Default => include_str!("../schemas/default.toml"),
            Preset::Paper => include_str!("../schemas/paper.toml"),
        })?;
        let Self { categories: mut vocabulary, alike, .. } = parse(include_str!("../schemas/vocabulary.toml"))?;
        let mut schema = parse(overrides)?;
        if schema.roles.is_empty() {
            schema.roles = base.roles;
        }
        if schema.templates.is_empty() {
            schema.templates = base.templates;
        }
        schema.alike.extend(alike);
        for role in schema.categories.keys() {
            // One data folder serves both presets, so it may list tools although `default` has no such role.
            let known = schema.role_index(role).is_some() || vocabulary.contains_key(role);
            require!(known, "categories", "there is no role {role:?}");
        }
        vocabulary.append(&mut schema.categories);
        vocabulary.retain(|role, _| schema.role_index(role).is_some());
        schema.categories = vocabulary;
        schema
            .categories
            .values_mut()
            .chain(&mut schema.alike)
            .flatten()
            .chain(&mut schema.ignore)
            .for_each(|name| *name = canonical(name));
        let is_listed = |name: &String| schema.categories.values().flatten().any(|listed| listed == name);
        schema.ignore.extend(base.ignore.into_iter().filter(|name| !is_listed(name)));
        schema.check()?;
        Ok(schema)
    }

    pub fn role_index(&self, name: &str) -> Option<usize> {
        self.roles.iter().position(|role| role.name == name)
    }

    pub fn mirror_image(&self, role: usize) -> usize {
        self.roles[role].mirrors.as_ref().and_then(|name| self.role_index(name)).unwrap_or(role)
    }

    pub fn roles_where(&self, wanted: impl Fn(Rule) -> bool) -> impl Iterator<Item = usize> {
        self.roles.iter().enumerate().filter(move |(_, role)| wanted(role.rule)).map(|(index, _)| index)
    }

    /// One bit for each role that a canonical category can fill.
    pub fn roles_open_to(&self, category: &str) -> u32 {
        let is_listed = |ending: &&str| self.categories.values().flatten().chain(&self.ignore).any(|it| it == ending);
        let listed_as = endings(category).find(is_listed);
        let lists = |list: &Vec<String>| list.iter().any(|listed| Some(listed.as_str()) == listed_as);
        if lists(&self.ignore) {
            return 0;
        }
        let accepts = |role: &Role| self.categories.get(&role.name).map_or(listed_as.is_none(), lists);
        self.roles.iter().enumerate().map(|(index, role)| u32::from(accepts(role)) << index).sum()
    }

    pub fn check(&self) -> Result<(), Error> {
        let (roles, templates) = (self.roles.len(), self.templates.len());
        require!((1..=MAX_ROLES).contains(&roles), "roles", "expected 1 to {MAX_ROLES}, found {roles}");
        require!((1..=MAX_TEMPLATES).contains(&templates), "templates", "expected 1 to {MAX_TEMPLATES}");
        for (index, Role { name, mirrors, .. }) in self.roles.iter().enumerate() {
            require!(name != ACTIVE_HAND && self.role_index(name) == Some(index), "roles", "{name:?} is taken");
            if let Some(other) = mirrors {
                let mutual = self.role_index(other).is_some_and(|it| self.roles[it].mirrors.as_ref() == Some(name));
                require!(mutual, "roles", "{name:?} mirrors {other:?}, so a role {other:?} must mirror {name:?}");
            }
        }
        for template in &self.templates {
            let place = format_args!("template {template:?}");
            for member in template {
                let known = member == ACTIVE_HAND || self.role_index(member).is_some();
                require!(known, place, "there is no role {member:?}");
            }
            let distinct = template.iter().collect::<BTreeSet<_>>().len() == template.len();
            require!(distinct && template.len() >= 2, place, "a hyperedge joins two or more different roles");
        }
        let swaps = self.mirror.swaps.is_empty() || self.mirror.keeps_labels;
        require!(swaps, "mirror", "`swaps` needs `keeps_labels = true`, which speaks for the other labels");
        Ok(())
    }
}
