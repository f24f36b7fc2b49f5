//! The real label and calibration files of data sets whose poses and masks cannot be shared.

use std::path::{Path, PathBuf};

use hypergrasp_import::job::{Job, Options};
use hypergrasp_import::sets::{assembly101, epic, ntu};
use hypergrasp_import::{files_under, read_text};
use hypergrasp_tracks::Split;

fn samples(name: &str) -> PathBuf {
    Path::new(&std::env::var_os("HYPERGRASP_DATA").expect("set HYPERGRASP_DATA")).join("samples").join(name)
}

#[test]
#[ignore = "needs the samples: set HYPERGRASP_DATA"]
fn with_real_data_the_four_splits_of_ntu_have_their_published_sizes() {
    let names = read_text(&samples("ntu/ntu120_available_names.txt")).unwrap();
    let expected = [
        ("xsub60", [40_091, 16_487]),
        ("xview60", [37_646, 18_932]),
        ("xsub120", [63_026, 50_919]),
        ("xset120", [54_468, 59_477]),
    ];
    for (protocol, sizes) in expected {
        let count = |split| names.lines().filter(|name| ntu::split(name, protocol).unwrap() == Some(split)).count();
        assert_eq!([Split::Train, Split::Test].map(count), sizes, "{protocol}");
    }
}

#[test]
#[ignore = "needs the samples: set HYPERGRASP_DATA"]
fn with_real_data_epic_and_assembly101_give_their_check_values() {
    let actions = epic::actions(&files_under(&samples("epic100")).unwrap()).unwrap();
    assert_eq!(actions.values().map(|it| it.1.len()).sum::<usize>(), 9668);
    assert!(
        actions["P01_11"].1.iter().any(|it| (it.start, it.end, it.label.as_deref()) == (860, 925, Some("put pizza")))
    );

    let (files, options) = (files_under(&samples("assembly101")).unwrap(), Options::default());
    let actions = assembly101::actions(&Job::new(&options, &|_, _, _, _| Ok(()), &drop), &files).unwrap();
    let first = &actions["nusar-2021_action_both_9033-a30_9033_user_id_2021-02-04_131528"].1[0];
    assert_eq!((first.start, first.end, first.label.as_deref()), (169, 224, Some("clap hand")));
    let lens = files.iter().find_map(|it| assembly101::Lens::read(it, "84355350").ok()?).unwrap();
    let [x, y] = lens.project([100.0, -50.0, 300.0]).unwrap();
    assert!((x - 384.296).hypot(y - 206.235) < 0.01);
}
