//! The way from a recording to hypergraphs. A checkpoint carries its encoder, so prediction repeats training exactly.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use crate::error::require;
use crate::layout::Body;
use crate::poses::{MOST_PEOPLE, Poses, Posing, Up};
use crate::predicates::{Ruler, Scales, Units};
use crate::sampling::Sampling;
use crate::schema::{MAX_ROLES, MAX_TEMPLATES, Rule, canonical, endings};
use crate::templates::{Structure, Template};
use crate::{Clip, Edits, Error, Features, Hypergraphs, Recording, Schema, Segment, roles};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Preset {
    /// The best that we can make.
    Default,
    /// The paper, to the letter.
    Paper,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct InputSettings {
    pub sampling: Sampling,
    pub scales: Scales,
    pub features: Features,
    pub structure: Structure,
    /// The most roles in a hyperedge, that discovery tries.
    pub largest_discovered: usize,
    /// Whether the network is told these predicates.
    pub contact: bool,
    pub coupling: bool,
    /// Whether a node is told its category, besides its role.
    pub categories: bool,
    /// Whether to use the appearance features that the training data has.
    pub appearance: bool,
    /// The same for 3D positions. The hypergraph network reads them only with relative features.
    pub positions: bool,
}

impl InputSettings {
    pub fn new(preset: Preset) -> Self {
        let paper = Self {
            sampling: Sampling { steps: 16, context_steps: 0, context_spacing_secs: 0.25, smoothing_secs: 0.0 },
            scales: Scales { units: Units::Picture, contact: 0.01, proximity: 0.2, coupling: 1.0 },
            features: Features::Absolute,
            structure: Structure::Dynamic,
            largest_discovered: 3,
            contact: true,
            coupling: true,
            categories: false,
            appearance: true,
            positions: false,
        };
        match preset {
            Preset::Paper => paper,
            Preset::Default => Self {
                sampling: Sampling { context_steps: 4, smoothing_secs: 0.12, ..paper.sampling },
                scales: Scales { units: Units::Hand, contact: 0.3, proximity: 3.0, coupling: 2.0 },
                features: Features::Relative,
                categories: true,
                positions: true,
                ..paper
            },
        }
    }

    pub fn check(&self) -> Result<(), Error> {
        let Self { sampling, scales, .. } = self;
        require!((2..=256).contains(&sampling.steps), "sampling.steps", "expected 2 to 256");
        require!(sampling.context_steps <= 16, "sampling.context_steps", "expected 0 to 16");
        require!(
            (1e-3..=3600.0).contains(&sampling.context_spacing_secs),
            "sampling.context_spacing_secs",
            "expected 0.001 to 3600"
        );
        require!((0.0..=10.0).contains(&sampling.smoothing_secs), "sampling.smoothing_secs", "expected 0 to 10");
        require!((2..=MAX_ROLES).contains(&self.largest_discovered), "largest_discovered", "expected 2 to {MAX_ROLES}");
        let positive = [scales.contact, scales.proximity, scales.coupling].iter().all(|&it| it > 0.0 && it.is_finite());
        require!(positive, "scales", "expected numbers above 0");
        Ok(())
    }
}

/// What the training data had. The weights for anything else are still random, so it is kept from the network.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Seen {
    pub roles: Vec<String>,
    /// Sorted.
    pub categories: Vec<String>,
    pub masks: bool,
    pub positions: bool,
    /// 0 without appearance features.
    pub appearance_width: usize,
}

impl Seen {
    /// For a network that goes on from weights which had seen `earlier`. Their shapes fix whether it reads positions.
    pub fn inherit(&mut self, earlier: &Self) {
        for (names, more) in [(&mut self.roles, &earlier.roles), (&mut self.categories, &earlier.categories)] {
            *names = names.iter().chain(more).cloned().collect::<BTreeSet<_>>().into_iter().collect();
        }
        self.masks |= earlier.masks;
        self.positions = earlier.positions;
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Encoder {
    pub schema: Schema,
    pub settings: InputSettings,
    pub seen: Seen,
    /// The keypoints that are read, if any.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub body: Option<Body>,
    /// With this a clip is those keypoints alone, for the skeleton network.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub posing: Option<Posing>,
}

/// A category in fewer training clips counts as unknown: its embedding could only learn those clips by heart.
const MIN_CLIPS_OF_A_CATEGORY: usize = 3;

impl Encoder {
    /// An encoder that lets every role and mask through, for reading training data.
    pub fn new(schema: Schema, settings: InputSettings) -> Self {
        let roles = schema.roles.iter().map(|role| role.name.clone()).collect();
        let seen = Seen { roles, categories: Vec::new(), masks: true, positions: false, appearance_width: 0 };
        Self { schema, settings, seen, body: None, posing: None }
    }

    pub fn check(&self) -> Result<(), Error> {
        self.schema.check()?;
        self.settings.check()?;
        self.body.iter().try_for_each(|body| body.layout.check())?;
        require!(
            self.posing.is_none_or(|it| (1..=MOST_PEOPLE).contains(&it.people)),
            "people",
            "expected 1 to {MOST_PEOPLE}"
        );
        require!(
            (1..=MAX_TEMPLATES).contains(&self.templates().len()),
            "structure",
            "it must make 1 to {MAX_TEMPLATES} templates; use fewer roles, or a lower `largest_discovered`"
        );
        Ok(())
    }

    /// Narrows the encoder to what these training clips have, and their mirror images if those are trained on.
    pub fn fitted_to<'a>(mut self, clips: impl Iterator<Item = &'a Clip> + Clone, mirrored: bool) -> Self {
        let mut counts = BTreeMap::<_, usize>::new();
        for actor in clips.clone().flat_map(|clip| clip.cast.iter().flatten()).filter(|_| self.settings.categories) {
            *counts.entry(&actor.category).or_default() += 1;
        }
        counts.retain(|_, count| *count >= MIN_CLIPS_OF_A_CATEGORY);
        let is_filled = |role: usize| clips.clone().any(|clip| clip.cast[role].is_some());
        let filled = |&(role, _): &(usize, _)| is_filled(role) || mirrored && is_filled(self.schema.mirror_image(role));
        self.seen = Seen {
            roles: self.schema.roles.iter().enumerate().filter(filled).map(|(_, role)| role.name.clone()).collect(),
            categories: counts.into_keys().cloned().collect(),
            masks: clips.clone().any(|clip| !clip.mask_gaps.is_empty()),
            positions: self.settings.positions && clips.clone().any(Clip::has_positions),
            appearance_width: clips.clone().find_map(|clip| clip.appearance.as_ref()).map_or(0, |it| it.width),
        };
        if let Some((posing, body)) = self.posing.as_mut().zip(self.body.as_ref()) {
            let people = clips.filter_map(|clip| Some(&clip.poses.as_ref()?.people));
            posing.people = people.clone().map(|it| it.len()).fold(1, usize::max);
            posing.up = Up::of(&body.layout, people.filter_map(|it| Some(&it.first()?.1[..])));
        }
        self
    }

    /// Samples the steps and chooses the roles. The second value names each role that was found but never trained on.
    pub fn clip(&self, recording: &Recording, segment: &Segment) -> (Clip, Vec<String>) {
        let (mut clip, _) = self.cast(recording, segment, &Edits::default());
        let left_out = self.leave_out_unseen(&mut clip);
        (clip, left_out)
    }

    /// The same under these edits, and why each role that is filled got its track.
    pub fn edited_clip(
        &self,
        recording: &Recording,
        segment: &Segment,
        edits: &Edits,
    ) -> (Clip, Vec<String>, Vec<String>) {
        let (mut clip, choices) = self.cast(recording, segment, edits);
        let left_out = self.leave_out_unseen(&mut clip);
        if edits.is_reversed {
            clip.reverse(self.settings.sampling.inside().end - 1);
        }
        let filled = (0..choices.len()).filter(|&role| clip.cast[role].is_some());
        let reasons = filled.map(|role| choices[role].sentence(self.schema.roles[role].rule)).collect();
        (clip, left_out, reasons)
    }

    fn cast<'a>(&self, recording: &'a Recording, segment: &Segment, edits: &Edits) -> (Clip, Vec<roles::Choice<'a>>) {
        let Some((body, posing)) = self.body.as_ref().zip(self.posing) else {
            return roles::cast(self, recording, segment, edits);
        };
        let (steps, cast) = (self.settings.sampling.sample(recording, segment), vec![None; self.schema.roles.len()]);
        let poses = Some(Poses::new(body, posing, recording, segment));
        (Clip { size: [1.0; 2], steps, cast, mask_gaps: Default::default(), appearance: None, poses }, Vec::new())
    }

    fn leave_out_unseen(&self, clip: &mut Clip) -> Vec<String> {
        let mut left_out = Vec::new();
        for (actor, role) in clip.cast.iter_mut().zip(&self.schema.roles) {
            if !self.seen.roles.contains(&role.name) && actor.take().is_some() {
                left_out.push(role.name.clone());
            }
        }
        left_out
    }

    pub fn hypergraphs(&self, clip: &Clip) -> Hypergraphs {
        Hypergraphs::new(self, clip)
    }

    pub fn ruler<'a>(&self, clip: &'a Clip) -> Ruler<'a> {
        let hands = self.schema.roles_where(|rule| rule == Rule::Hand).filter_map(|role| clip.cast[role].as_ref());
        Ruler::new(self.settings.scales, clip.size, &clip.steps, hands)
    }

    pub fn feature_width(&self) -> usize {
        self.settings.features.widths(self.seen.positions)[0]
    }

    /// Of a hyperedge's row: r, and room for the pairs of the largest template.
    pub fn relation_width(&self) -> usize {
        let members = self.templates().iter().map(Template::size).max().unwrap_or(1);
        3 + self.settings.features.widths(self.seen.positions)[1] * members * (members - 1) / 2
    }

    /// 0 stands for unknown. A sided role always gets that: its category would only tell whether it was mirrored.
    pub(crate) fn category_index(&self, clip: &Clip, role: usize) -> usize {
        let actor = clip.cast[role].as_ref().filter(|_| self.schema.roles[role].mirrors.is_none());
        actor.and_then(|actor| self.known_category(&actor.category)).map_or(0, |index| index + 1)
    }

    /// The category itself, or else its last words ("mug" of "coffee mug"), or else one that is handled alike.
    pub fn known_category(&self, category: &str) -> Option<usize> {
        let known = |name: &str| self.seen.categories.binary_search_by(|seen| seen.as_str().cmp(name)).ok();
        let kin = |name: &str| {
            let groups = self.schema.alike.iter().filter(|group| group.iter().any(|member| member == name));
            groups.flatten().find_map(|member| known(member))
        };
        endings(category).find_map(|name| known(name).or_else(|| kin(name)))
    }

    /// Sentences on how the clip's entities are read, where that is not as they are named.
    pub fn notes(&self, clip: &Clip) -> Vec<String> {
        let mut notes = Vec::new();
        let named = clip
            .cast
            .iter()
            .zip(&self.schema.roles)
            .filter(|(_, role)| self.settings.categories && role.mirrors.is_none());
        for name in named.filter_map(|(actor, _)| Some(&actor.as_ref()?.category)) {
            match self.known_category(name).map(|index| &self.seen.categories[index]) {
                Some(known) if known == name => {}
                Some(known) => notes.push(format!("The model knows no {name:?}, and reads it as {known:?}.")),
                None => notes.push(format!("The model knows no {name:?}, and goes by its shape and motion.")),
            }
        }
        notes.dedup();
        if self.seen.positions && !clip.has_positions() {
            notes.push("The model was trained with 3D positions, and this clip has none.".into());
        }
        if let (Some(Posing { up: Some(usual), .. }), Some(body), Some(poses)) = (self.posing, &self.body, &clip.poses)
            && let Some(up) =
                Up::of(&body.layout, poses.people.iter().take(1).map(|it| &it.1[..])).filter(|&up| up != usual)
        {
            notes.push(format!("In training {usual} was up, and this trunk points along {up}. Unless the person is bent or lying, turn the keypoints."));
        }
        let mut hands = self.schema.roles_where(|rule| rule == Rule::Hand).peekable();
        if hands.peek().is_some()
            && hands.all(|role| clip.cast[role].is_none())
            && clip.cast.iter().any(Option::is_some)
        {
            notes.push(r#"No hand was found. A hand's category should be "left hand", "right hand" or "hand"."#.into());
        }
        notes
    }

    /// Refuses a recording that lacks what the network was trained with: boxes, joints or appearance features.
    pub fn check_fit(&self, recording: &Recording) -> Result<(), Error> {
        require!(
            self.posing.is_some() || !recording.is_skeleton(),
            "layout",
            "this is a skeleton recording, and the model reads boxes"
        );
        if let Some(body) = &self.body {
            let is_in_order =
                body.find_in(recording)?.into_iter().eq(0..recording.body().map_or(0, |it| it.layout.joints.len()));
            require!(is_in_order || self.posing.is_some(), "layout", "expected the model's own joints, in its order");
        }
        let needed = self.seen.appearance_width;
        let found = recording.appearance.as_ref().map_or(0, |appearance| appearance.width);
        require!(
            needed == 0 || found == needed,
            "appearance",
            "the model needs {needed} features a box, found {found}"
        );
        Ok(())
    }

    /// What a user should know about how this encoder reads the recording.
    pub fn warnings(&self, recording: &Recording) -> Vec<String> {
        let Schema { roles, .. } = &self.schema;
        let known: Vec<_> = roles.iter().flat_map(|role| role.given_names().map(canonical)).collect();
        let given: BTreeSet<_> = (recording.tracks.iter().filter_map(|track| track.role.as_ref()))
            .chain(recording.segments.iter().flat_map(|segment| segment.roles.keys()))
            .collect();
        let unknown = given.into_iter().filter(|role| !known.contains(&canonical(role)));
        let mut warnings = crate::validate::warnings(recording);
        warnings.extend(unknown.map(|role| format!("The schema has no role {role:?}, so that choice is ignored.")));
        warnings
    }
}
