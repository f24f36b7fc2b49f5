//! The three hypergraphs over a layout's joints. None depends on a clip: the two that are learned only start from theirs.

use hypergrasp_tracks::layout::Layout;

/// Beside its centre.
const NEAREST: usize = 3;
const CLUSTERS: usize = 4;
const RESTARTS: usize = 100;

type Rows = Vec<Vec<f32>>;

/// B: each joint, and those that share a bone with it.
pub(super) fn adjacency(layout: &Layout) -> Rows {
    let joints = 0..layout.joints.len();
    let is_near = |a: usize, b: usize| a == b || layout.bones.contains(&[a, b]) || layout.bones.contains(&[b, a]);
    joints.clone().map(|a| joints.clone().map(|b| f32::from(is_near(a, b))).collect()).collect()
}

fn transposed(rows: &Rows) -> Rows {
    (0..rows[0].len()).map(|column| rows.iter().map(|row| row[column]).collect()).collect()
}

/// G(H) = Dv^-½ H De^-1 Hᵀ Dv^-½ (equation 5), row by row. H has a row for each joint, and a degree of zero counts for nothing.
pub(super) fn operator(incidence: &Rows) -> Vec<f32> {
    let inverse_sums = |rows: &Rows| {
        Vec::from_iter(rows.iter().map(|row| row.iter().sum::<f32>()).map(|it| if it > 0.0 { it.recip() } else { 0.0 }))
    };
    let (of_joints, of_edges) = (inverse_sums(incidence), inverse_sums(&transposed(incidence)));
    let entry = |a: usize, b: usize| {
        let shared: f32 =
            incidence[a].iter().zip(&incidence[b]).zip(&of_edges).map(|((a, b), inverse)| a * b * inverse).sum();
        shared * (of_joints[a] * of_joints[b]).sqrt()
    };
    (0..incidence.len().pow(2)).map(|index| entry(index / incidence.len(), index % incidence.len())).collect()
}

fn squared_distance(a: &[f32], b: &[f32]) -> f32 {
    a.iter().zip(b).map(|(a, b)| (a - b).powi(2)).sum()
}

/// For each joint, itself and those whose rows of B are nearest. A tie goes to the lower number.
pub(super) fn nearest(adjacency: &Rows) -> Vec<Vec<usize>> {
    let around = |centre: usize| {
        let mut joints = Vec::from_iter(0..adjacency.len());
        joints
            .sort_by_key(|&joint| (joint != centre, squared_distance(&adjacency[joint], &adjacency[centre]) as usize));
        joints.into_iter().take(1 + NEAREST).collect()
    };
    (0..adjacency.len()).map(around).collect()
}

/// P₂ = G(H) + G(Hᵀ), where a member counts by its nearness to the centre.
pub(super) fn nearest_operator(adjacency: &Rows) -> Vec<f32> {
    let (joints, distance) =
        (adjacency.len(), |a: usize, b: usize| squared_distance(&adjacency[a], &adjacency[b]).sqrt());
    let mean = (0..joints * joints).map(|index| distance(index / joints, index % joints)).sum::<f32>()
        / (joints * joints) as f32;
    let mut incidence = vec![vec![0.0; joints]; joints];
    for (centre, members) in nearest(adjacency).into_iter().enumerate() {
        members
            .into_iter()
            .for_each(|joint| incidence[joint][centre] = (-(distance(joint, centre) / mean.max(1e-9)).powi(2)).exp());
    }
    operator(&incidence).into_iter().zip(operator(&transposed(&incidence))).map(|(a, b)| a + b).collect()
}

/// The rows of B in the clusters of least inertia that Hartigan's method finds. Lloyd's stops at a poor one too often.
pub(super) fn clusters(adjacency: &Rows) -> Vec<Vec<usize>> {
    let (joints, mut rng) = (adjacency.len(), fastrand::Rng::with_seed(0));
    let distances = Vec::from_iter(
        adjacency.iter().map(|a| Vec::from_iter(adjacency.iter().map(|b| f64::from(squared_distance(a, b))))),
    );
    let settle = |_| {
        let mut labels = Vec::from_iter((0..joints).map(|_| rng.u8(..CLUSTERS as u8) as usize));
        let sums_from = |joint: usize, labels: &[usize]| {
            let mut sums = [0.0; CLUSTERS];
            labels.iter().zip(&distances[joint]).for_each(|(&label, distance)| sums[label] += distance);
            sums
        };
        // A cluster's inertia is the sum over its pairs, by its size.
        let (mut pairs, mut sizes) = ([0.0; CLUSTERS], [0.0_f64; CLUSTERS]);
        for (joint, &label) in labels.iter().enumerate() {
            (pairs[label], sizes[label]) = (pairs[label] + sums_from(joint, &labels)[label] / 2.0, sizes[label] + 1.0);
        }
        let mut has_moved = true;
        while std::mem::take(&mut has_moved) {
            for joint in 0..joints {
                let (sums, home) = (sums_from(joint, &labels), labels[joint]);
                (pairs[home], sizes[home]) = (pairs[home] - sums[home], sizes[home] - 1.0);
                let cost = |it: usize| (pairs[it] + sums[it]) / (sizes[it] + 1.0) - pairs[it] / sizes[it].max(1.0);
                let best = (0..CLUSTERS).fold(home, |best, it| if cost(it) < cost(best) - 1e-9 { it } else { best });
                (pairs[best], sizes[best], labels[joint]) = (pairs[best] + sums[best], sizes[best] + 1.0, best);
                has_moved |= best != home;
            }
        }
        ((0..CLUSTERS).map(|it| pairs[it] / sizes[it].max(1.0)).sum::<f64>(), labels)
    };
    let (_, labels) = (0..RESTARTS).map(settle).min_by(|a, b| a.0.total_cmp(&b.0)).expect("there are restarts");
    let mut clusters =
        Vec::from_iter((0..CLUSTERS).map(|label| Vec::from_iter((0..joints).filter(|&joint| labels[joint] == label))));
    clusters.retain(|members| !members.is_empty());
    clusters.sort();
    clusters
}

/// P₁. For a partition, G applied twice comes to 2 / the cluster's size.
pub(super) fn cluster_operator(adjacency: &Rows) -> Vec<f32> {
    let (joints, clusters) = (adjacency.len(), clusters(adjacency));
    let entry =
        |a, b| clusters.iter().find(|it| it.contains(&a) && it.contains(&b)).map_or(0.0, |it| 2.0 / it.len() as f32);
    (0..joints * joints).map(|index| entry(index / joints, index % joints)).collect()
}

#[cfg(test)]
mod tests {
    use hypergrasp_tracks::layout::GivenLayout;

    use super::*;

    #[test]
    fn ntus_hypergraphs_are_the_legs_the_trunk_and_each_arm() {
        let adjacency = adjacency(&GivenLayout::Named("ntu25".into()).resolve().unwrap());
        let legs = [0].into_iter().chain(12..20).collect();
        assert_eq!(
            clusters(&adjacency),
            [legs, vec![1, 2, 3, 4, 8, 20], vec![5, 6, 7, 21, 22], vec![9, 10, 11, 23, 24]]
        );
        assert_eq!(nearest(&adjacency)[..4], [[0, 1, 12, 16], [1, 0, 2, 4], [2, 3, 1, 4], [3, 2, 15, 19]]);
    }

    #[test]
    fn degrees_count_weights_and_an_isolated_joint_is_harmless() {
        let found = operator(&vec![vec![2.0, 0.0], vec![2.0, 0.0], vec![0.0, 0.0]]);
        assert_eq!(found, [0.5, 0.5, 0.0, 0.5, 0.5, 0.0, 0.0, 0.0, 0.0]);
    }
}
