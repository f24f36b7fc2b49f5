//! Which sets of roles may be joined: the schema's templates, or a baseline's stand-ins for them (section 4.3).

use serde::{Deserialize, Serialize};

use crate::Encoder;
use crate::schema::{ACTIVE_HAND, MAX_TEMPLATES, Rule};

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Structure {
    /// The schema's templates, rated afresh at each step.
    Dynamic,
    /// The same, rated once from their mean predicates over the clip.
    Static,
    /// Each template that forms is replaced by the pairs among its members.
    Pairwise,
    /// No graph: one record a step of all the roles in view and their relations.
    Entities,
    /// Not in the paper: every set of roles, for discovery to choose among.
    Subsets,
}

/// A set of roles, one bit each.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Roles(pub u32);

impl Roles {
    pub fn contains(self, role: usize) -> bool {
        self.0 >> role & 1 == 1
    }

    pub fn includes(self, other: Self) -> bool {
        self.0 & other.0 == other.0
    }

    pub fn len(self) -> usize {
        self.0.count_ones() as usize
    }

    pub fn is_empty(self) -> bool {
        self.0 == 0
    }

    pub fn iter(self) -> impl Iterator<Item = usize> + Clone {
        (0..(u32::BITS - self.0.leading_zeros()) as usize).filter(move |&role| self.contains(role))
    }

    /// The lower role first. The pairs among the first members come before any with a later one.
    pub fn pairs(self) -> impl Iterator<Item = (usize, usize)> {
        self.iter().flat_map(move |high| self.iter().take_while(move |&low| low < high).map(move |low| (low, high)))
    }
}

impl FromIterator<usize> for Roles {
    fn from_iter<I: IntoIterator<Item = usize>>(roles: I) -> Self {
        Self(roles.into_iter().fold(0, |set, role| set | 1 << role))
    }
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Template {
    pub roles: Roles,
    pub with_active_hand: bool,
}

impl Template {
    pub fn size(&self) -> usize {
        self.roles.len() + usize::from(self.with_active_hand)
    }
}

impl Encoder {
    /// A hyperedge's `template` is an index into these.
    pub fn templates(&self) -> Vec<Template> {
        let roles = self.schema.roles.len();
        let mut sets = match self.settings.structure {
            Structure::Dynamic | Structure::Static => return self.written_templates(),
            Structure::Entities => vec![(0..roles).collect()],
            Structure::Pairwise => self.pairs_in_templates(),
            Structure::Subsets => subsets(roles, self.settings.largest_discovered),
        };
        sets.sort_by_key(|set| (set.len(), *set));
        sets.dedup();
        sets.into_iter().map(|roles| Template { roles, with_active_hand: false }).collect()
    }

    /// As a schema file would list it.
    pub fn template_roles(&self, template: Template) -> Vec<&str> {
        let named = template.roles.iter().map(|role| self.schema.roles[role].name.as_str());
        template.with_active_hand.then_some(ACTIVE_HAND).into_iter().chain(named).collect()
    }

    pub(crate) fn written_templates(&self) -> Vec<Template> {
        let template = |names: &Vec<String>| Template {
            roles: names.iter().filter_map(|name| self.schema.role_index(name)).collect(),
            with_active_hand: names.iter().any(|name| name == ACTIVE_HAND),
        };
        self.schema.templates.iter().map(template).collect()
    }

    fn pairs_in_templates(&self) -> Vec<Roles> {
        let mut pairs = Vec::new();
        for Template { roles, with_active_hand } in self.written_templates() {
            let hands = self.schema.roles_where(|rule| with_active_hand && rule == Rule::Hand);
            let forms = hands.map(|hand| Roles(roles.0 | 1 << hand)).chain([roles]);
            pairs.extend(forms.flat_map(Roles::pairs).map(|(low, high)| Roles::from_iter([low, high])));
        }
        pairs
    }
}

/// Those of two to `largest` roles. It stops growing once there are too many, which [`Encoder::check`] then reports.
fn subsets(roles: usize, largest: usize) -> Vec<Roles> {
    let (mut all, mut last) = (Vec::new(), Vec::from_iter((0..roles).map(|role| Roles(1 << role))));
    for _ in 1..largest {
        let grown = |set: Roles| (0..set.0.trailing_zeros()).map(move |lower| Roles(set.0 | 1 << lower));
        last = last.into_iter().flat_map(grown).collect();
        all.extend(&last);
        if all.len() > MAX_TEMPLATES {
            break;
        }
    }
    all
}
