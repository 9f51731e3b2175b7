//! The fuzz targets on seeded mutations of sound inputs.

#[path = "fuzz/exercises.rs"]
mod exercises;

use std::path::Path;

type Exercise = fn(&[u8]);

const TARGETS: [(&str, Exercise); 7] = [
    ("text", exercises::text),
    ("cache", exercises::cache),
    ("model", exercises::model),
    ("compact", exercises::compact),
    ("vw_model", exercises::vw_model),
    ("table", exercises::table),
    ("tree", exercises::tree),
];
const PIECES: [&str; 16] = [
    "\n", "\n\n", "|", ":", " ", "\r", "\t", "'", "-", "0", "9", "1e30", "1e-30", "nan", "shared",
    "\0",
];

fn mutate(seed: &[u8], mut state: u64) -> Vec<u8> {
    let mut draw = |bound: usize| {
        state =
            state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (state >> 33) as usize % bound
    };
    let mut bytes = seed.to_vec();
    for _ in 0..=draw(3) {
        let at = 1 + draw(bytes.len() - 1);
        match draw(5) {
            0 => bytes[at] = draw(256) as u8,
            1 => bytes[at] = b'0' + draw(10) as u8,
            2 => bytes[at] ^= 1 << draw(8),
            3 => drop(bytes.remove(at)),
            _ => drop(bytes.splice(at..at, PIECES[draw(PIECES.len())].bytes())),
        }
    }
    bytes
}

#[test]
fn mutated_inputs_give_errors_or_sound_models() {
    let rounds = std::env::var("FUZZ_ROUNDS").map_or(100, |rounds| rounds.parse().unwrap());
    for kind in 0..exercises::KINDS {
        for ((name, exercise), seed) in TARGETS.iter().zip(exercises::seeds(kind)) {
            // `make fuzz` starts from the same inputs.
            if let Some(corpus) = std::env::var_os("FUZZ_CORPUS") {
                let folder = Path::new(&corpus).join(name);
                std::fs::create_dir_all(&folder).unwrap();
                std::fs::write(folder.join(kind.to_string()), &seed).unwrap();
            }
            exercise(&seed);
            (0..rounds).for_each(|round| exercise(&mutate(&seed, round << 8 | u64::from(kind))));
        }
    }
}
