//! Random numbers as pure functions of a seed and a position, so that no thread owns a generator.

/// One step of SplitMix64 (Steele, Lea and Flood, 2014).
pub fn mix(state: u64) -> u64 {
    let z = state.wrapping_add(0x9E37_79B9_7F4A_7C15);
    let z = (z ^ (z >> 30)).wrapping_mul(0xBF58_476D_1CE4_E5B9);
    let z = (z ^ (z >> 27)).wrapping_mul(0x94D0_49BB_1331_11EB);
    z ^ (z >> 31)
}

/// The key of random sequence number `which` under `seed`. Sequences are independent.
pub fn sequence(seed: u64, which: u64) -> u64 {
    mix(mix(seed).wrapping_add(which))
}

/// Draw number `position` of a sequence, uniform in [0, 1).
pub fn uniform(sequence: u64, position: u64) -> f32 {
    (mix(sequence.wrapping_add(position)) >> 40) as f32 / (1 << 24) as f32
}

/// Fisher-Yates shuffle.
pub fn shuffle<T>(items: &mut [T], sequence: u64) {
    for last in (1..items.len()).rev() {
        let draw = u128::from(mix(sequence.wrapping_add(last as u64)));
        items.swap(last, ((draw * (last as u128 + 1)) >> 64) as usize);
    }
}
