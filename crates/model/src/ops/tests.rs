//! Each kernel against its plain form. Packed links meet dense ones in `tests/reference.rs`.

use super::*;

type Form<'a> = &'a dyn Fn(&[Tensor<2>]) -> Tensor<2>;

/// Compares the outputs, and the gradients of a random weighting of them, on random inputs of these shapes.
fn assert_same(shapes: &[[usize; 2]], forms: [Form; 2]) {
    let [fused, plain] = forms.map(|form| {
        let mut rng = fastrand::Rng::with_seed(7);
        let mut random = |shape: [usize; 2]| {
            matrix((0..shape[0] * shape[1]).map(|_| rng.f32() - 0.5).collect(), shape, &Device::flex().autodiff())
        };
        let inputs: Vec<_> = shapes.iter().map(|&shape| random(shape).require_grad()).collect();
        let output = form(&inputs);
        let gradients = (output.clone() * random(output.dims())).sum().backward();
        let tensors = inputs.iter().map(|input| input.grad(&gradients).unwrap()).chain([output]);
        tensors.flat_map(|tensor| host_values(&tensor)).collect::<Vec<_>>()
    });
    assert_eq!(fused.len(), plain.len());
    for (index, (fused, plain)) in fused.into_iter().zip(plain).enumerate() {
        assert!((fused - plain).abs() < 1e-5, "value {index}: {fused} against {plain}");
    }
}

#[test]
fn affine_matches_its_plain_form() {
    for then in [Activation::None, Activation::Relu, Activation::Tanh, Activation::Sigmoid] {
        assert_same(
            &[[37, 19], [37, 3], [22, 41], [1, 41], [37, 41]],
            [&|it| affine(&[&it[0], &it[1]], &it[2].clone().into(), &[&it[3], &it[4]], then), &|it| {
                affine::plain(&[&it[0], &it[1]], &it[2], &[&it[3], &it[4]], then)
            }],
        );
        assert_same(
            &[[5, 33], [33, 1]],
            [&|it| affine(&[&it[0]], &it[1].clone().into(), &[], then), &|it| {
                affine::plain(&[&it[0]], &it[1], &[], then)
            }],
        );
    }
}

#[test]
fn residual_norm_matches_its_plain_form() {
    assert_same(
        &[[9, 37], [9, 37], [1, 37], [1, 37]],
        [&|it| residual_norm(&it[0], &it[1], &it[2], &it[3]), &|it| norm::plain(&it[0], &it[1], &it[2], &it[3])],
    );
}

#[test]
fn lookup_matches_its_plain_form() {
    let indices = Indices::from([3, 0, 3, 1]);
    assert_same(&[[5, 18]], [&|it| rows(&it[0], &indices), &|it| lookup::plain(&it[0], &indices)]);
}

#[test]
fn dropout_drops_its_share_and_keeps_the_mean() {
    let values =
        host_values(&dropout(Tensor::ones([200, 100], &Device::flex()), 0.2, &mut fastrand::Rng::with_seed(1)));
    let dropped = values.iter().filter(|&&value| value == 0.0).count() as f32 / 20_000.0;
    assert!((dropped - 0.2).abs() < 0.01, "{dropped}");
    assert!((values.iter().sum::<f32>() / 20_000.0 - 1.0).abs() < 0.02);
}

#[test]
fn adamw_matches_pytorch_in_both_forms() {
    let row = |values: [f32; 3]| matrix(values.to_vec(), [1, 3], &Device::flex());
    for form in [AdamWStep::apply, AdamWStep::plain] {
        let mut state = (row([1.0, -2.0, 0.5]), [row([0.0; 3]), row([0.0; 3])]);
        for (index, gradient) in [[0.1, -0.3, 0.0], [-0.2, -0.1, 1e-8]].into_iter().enumerate() {
            let shares = [0.25, 0.75].map(|share| row(gradient) * share);
            state = form(AdamWStep::new(index + 1, 0.1, 0.5), state.0, state.1, &shares);
        }
        // torch.optim.AdamW(lr=0.1, weight_decay=0.5) after the same two steps.
        for (ours, theirs) in host_values(&state.0).into_iter().zip([0.84411, -1.62289, 0.42042]) {
            assert!((ours - theirs).abs() < 1e-5, "{ours} against {theirs}");
        }
    }
}

#[test]
fn a_prepacked_weight_matches_the_plain_form_at_every_use() {
    let mut rng = fastrand::Rng::with_seed(3);
    let mut random =
        |shape: [usize; 2]| matrix((0..shape[0] * shape[1]).map(|_| rng.f32() - 0.5).collect(), shape, &Device::flex());
    let tensor = random([303, 200]);
    let weight = Weight::from(tensor.clone());
    for rows in [70, 1] {
        let parts = [&random([rows, 300]), &random([rows, 3])];
        let [fused, plain] =
            [affine(&parts, &weight, &[], Activation::None), affine::plain(&parts, &tensor, &[], Activation::None)];
        assert_eq!(fused.dims(), plain.dims());
        assert!(host_values(&fused).iter().zip(host_values(&plain)).all(|(a, b)| (a - b).abs() < 1e-4));
    }
}

#[test]
fn work_along_an_axis_matches_its_plain_form() {
    for axis in [Axis { length: 5, inner: 4 }, Axis { length: 10, inner: 1 }] {
        assert_same(&[[3, 40]], [&|it| mean_over(&it[0], axis), &|it| along::plain_mean(&it[0], axis)]);
        assert_same(&[[3, 8]], [&|it| spread(&it[0], axis), &|it| along::plain_spread(&it[0], axis)]);
        for stride in [1, 2] {
            let taps = Taps { axis, offsets: vec![-7, -1, 0, 2, 6], stride };
            assert_same(&[[3, 40]], [&|it| taps.clone().of(&it[0]), &|it| taps.plain(&it[0])]);
        }
    }
}

#[test]
fn work_on_channels_matches_its_plain_form() {
    assert_same(
        &[[4, 3], [3, 37], [4, 1]],
        [&|it| product(&it[0], &it[1], Some(&it[2])), &|it| it[0].clone().matmul(it[1].clone()) + it[2].clone()],
    );
    assert_same(&[[5, 5], [3, 35]], [&|it| mix(&it[0], &it[1]), &|it| channels::plain_mix(&it[0], &it[1])]);
    // Longer than a stretch of `add_dots`, with rows and columns left over from its tiles.
    assert_same(
        &[[5, 7], [7, 1061]],
        [&|it| product(&it[0], &it[1], None) / 16.0, &|it| it[0].clone().matmul(it[1].clone()) / 16.0],
    );
    // The whole is used too, so a part's gradient must be added to one that is there.
    let joined = |[a, b]: [Tensor<2>; 2], whole: &Tensor<2>| Tensor::cat(vec![b.clone() * a, b], 0) + whole.clone();
    assert_same(
        &[[6, 37]],
        [&|it| joined(split(&it[0]), &it[0]), &|it| joined([0, 3].map(|top| it[0].clone().narrow(0, top, 3)), &it[0])],
    );
    let norm = || BatchNorm { stored: None, then: Activation::Sigmoid };
    assert_same(
        &[[3, 150], [3, 1], [3, 1], [3, 150]],
        [&|it| norm().of(&Vec::from_iter(it)), &|it| norm().plain(&Vec::from_iter(it))],
    );
    assert_same(&[[3, 37]; 2], [&|it| stacked(&[&it[0], &it[1]]), &|it| Tensor::cat(it.to_vec(), 0)]);
    assert_same(&[[3, 37]; 2], [&|it| gated(&it[0], &it[1]), &|it| pointwise::plain_gated(&it[0], &it[1])]);
    assert_same(&[[3, 37]; 2], [&|it| larger(&it[0], &it[1]), &|it| it[0].clone().max_pair(it[1].clone())]);
}

#[test]
fn a_product_is_the_same_on_any_number_of_threads() {
    let mut rng = fastrand::Rng::with_seed(5);
    let [left, right] = [[300, 700], [700, 130]]
        .map(|shape| matrix((0..shape[0] * shape[1]).map(|_| rng.f32()).collect(), shape, &Device::flex()));
    let on = |threads| with_threads(threads, || host_values(&product(&left, &right, None)));
    assert!(on(1) == on(2) && on(1) == on(7));
}
