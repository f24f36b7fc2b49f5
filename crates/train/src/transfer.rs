//! Fine-tuning: what a trained network hands on to one with other classes and categories.

use burn::tensor::{Device, Tensor};
use hypergrasp_model::{Card, Checkpoint, Weights, ops};

/// Replaces the fresh weights of `card`'s network with those of `start`, but for the last layer of each new class.
pub(crate) fn carry_over(start: &Checkpoint, card: &Card, weights: &mut Weights) {
    for (name, fresh) in weights {
        // Other labels may give a composition network other slots.
        let (shape, fits) = (fresh.dims(), |it: &&Tensor<2>| {
            name == "category" || it.dims() == fresh.dims() || name.starts_with("head.")
        });
        let Some(earlier) = start.weights.get(name).filter(fits) else { continue };
        let (source, columns, mut values) = (ops::host_values(earlier), earlier.dims()[1], ops::host_values(fresh));
        if name.starts_with("head.") {
            for (index, value) in values.iter_mut().enumerate() {
                if let Ok(class) = start.card.classes.binary_search(&card.classes[index % shape[1]]) {
                    *value = source[index / shape[1] * columns + class];
                }
            }
        } else if name == "category" {
            // A new category starts as what the earlier network read it as. Row 0 is for unknown ones.
            let read_as = |name: &String| start.card.encoder.known_category(name).map_or(0, |index| index + 1);
            let rows = [0].into_iter().chain(card.encoder.seen.categories.iter().map(read_as));
            values = rows.flat_map(|row| &source[row * columns..][..columns]).copied().collect();
        } else {
            values = source;
        }
        *fresh = ops::matrix(values, shape, &Device::flex());
    }
}
