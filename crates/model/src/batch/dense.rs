//! The incidence matrix as masks. Nothing is read back from the device, and no shape depends on the data.

use burn::tensor::{Device, Tensor};

use super::{Graph, packed};
use crate::links::Links;
use crate::ops;

pub(super) struct Incidence {
    /// `[steps, 1, roles]`
    present: Tensor<3>,
    /// `[steps, templates, roles]`; all zero for a template that cannot form.
    members: Tensor<3>,
    /// `[steps, 1, templates]`: the candidates, vacant ones too.
    rivals: Tensor<3>,
}

impl Incidence {
    pub fn new(lists: &packed::Incidence, roles: usize, device: &Device) -> Self {
        let &packed::Incidence { steps, templates, .. } = lists;
        let (mut present, mut members) = (vec![0.0; steps * roles], vec![0.0; steps * templates * roles]);
        let mut rivals = vec![0.0; steps * templates];
        for &(step, role) in &lists.nodes {
            present[step * roles + role] = 1.0;
        }
        for candidate in &lists.candidates {
            let row = candidate.step * templates + candidate.template;
            rivals[row] = 1.0;
            candidate.members.iter().for_each(|role| members[row * roles + role] = 1.0);
        }
        Self {
            present: ops::matrix(present, [steps, roles], device).unsqueeze_dim(1),
            rivals: ops::matrix(rivals, [steps, templates], device).unsqueeze_dim(1),
            members: ops::matrix(members, [steps * templates, roles], device).reshape([steps, templates, roles]),
        }
    }

    pub fn keep_most_relevant(&self, relevance: &Tensor<2>, keep: usize) -> Graph {
        let [steps, templates, _] = self.members.dims();
        let mut kept = self.members.clone().sum_dim(2).clamp_max(1.0);
        if keep < templates {
            // Counting who is ahead needs no sort, which Burn would do on the host.
            let lead = |column: Tensor<3>| column.clone().swap_dims(1, 2) - column;
            let relevance_lead = lead(relevance.clone().detach().reshape([steps, templates, 1]));
            let order = ops::matrix((0..templates).map(|it| it as f32).collect(), [templates, 1], &kept.device());
            let is_earlier = lead(order.unsqueeze()).lower_elem(0.0).float();
            let is_ahead =
                relevance_lead.clone().greater_elem(0.0).float() + relevance_lead.equal_elem(0.0).float() * is_earlier;
            let ahead = (is_ahead * self.rivals.clone()).sum_dim(2);
            kept = kept * ahead.lower_elem(keep as f32).float();
        }
        let incidence = self.members.clone() * kept.clone();
        let joined = self.present.clone() * kept.clone().sum_dim(1).clamp_max(1.0);
        Graph {
            edges_to_nodes: Links::Dense(incidence.clone().swap_dims(1, 2)),
            nodes_to_edges: Links::Dense(incidence),
            lone_nodes_to_steps: Links::Dense(self.present.clone() - joined.clone()),
            joined_nodes_to_steps: Links::Dense(joined),
            edges_to_steps: Links::Dense(kept.swap_dims(1, 2)),
            slots: (0..steps * templates).collect(),
            joined_rows: None,
            kept_rows: None,
        }
    }
}
