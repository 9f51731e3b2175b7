//! What the fuzz targets and the seeded test do with arbitrary bytes. Each panics on a fault.

use std::sync::LazyLock;

use leveret::fuzzing::*;

const SIMPLE: &str = "1 2 'a |n:2 x y:-1.5 s:t :3 |m 7:1 8:2\n-1 | x:1e9 z\r\n\n| x\n0 b|m 7\n";
const CLASSES: &str = "1 |a x y |b z\n3 0.5 'id |a x:2\n2.0 |b 1:4 2:5\n| x\n";
const COSTS: &str = "1:0 2:1.5 3:2 |a x |b y\n3:1 1 |a z:-2\n1 2 |b y\n";
const BLOCKS: &str = "shared |a u\n1:0 |b x\n2:1 t|b y:2\n\n0:2 |b x\n5:0 |a z\n\n1 |b x\n2 |b y\n";

/// How many kinds of model the first byte of an input chooses from.
pub const KINDS: u8 = 60;

/// A model of one kind, and a text that suits it.
fn setup(kind: u8) -> (Model, &'static str) {
    let numbered = || Classes::numbered(3);
    let none = || Classes::new(Policy::Open, Vec::new());
    let signs = Classes::new(Policy::Signs, [-1, 1].map(ClassName::Integer).into());
    let (reduction, classes, text) = match kind % 10 {
        0 => (Reduction::Regression, none(), SIMPLE),
        1 => (Reduction::Binary, signs, SIMPLE),
        2 => (Reduction::Oaa, numbered(), CLASSES),
        3 => (Reduction::Oaa, none(), CLASSES),
        4 => (Reduction::Woaa, numbered(), CLASSES),
        5 => (Reduction::Csoaa, none(), COSTS),
        6 => (Reduction::Wap, numbered(), COSTS),
        7 => (Reduction::LdfRegression, none(), BLOCKS),
        8 => (Reduction::LdfClassifier, none(), BLOCKS),
        _ => (Reduction::LdfPairs, none(), BLOCKS),
    };
    let mut options = Options { reduction, bits: 6, ..Options::default() };
    options.costing = (kind % 10 == 4).then_some(Costing { members: 7, max_weight: 2.0 });
    match kind % KINDS / 10 {
        1 => {
            options.features.interactions = Interactions::Letters(vec![b"ab".into(), b"a:".into()]);
            options.features.ngram = vec![GramSize { group: None, size: 2 }];
            options.keep_names = true;
        }
        2 => (options.rule.l1, options.rule.l2, options.cost_scale) = (1e-3, 0.1, None),
        3 => {
            (options.rule.adaptive, options.rule.invariant) = (false, false);
            options.rule.loss = if options.shape().regresses && !kind.is_multiple_of(10) {
                Loss::Quantile
            } else {
                Loss::Logistic
            };
        }
        4 => options.network = Some(NetworkOptions { hidden: 3, learning_rate: 0.5, members: 0 }),
        5 => {
            options.rule.ftrl = Some(Ftrl::default());
            options.rule.loss = if kind.is_multiple_of(10) { Loss::Poisson } else { Loss::Squared };
            options.features.affixes = Affix::list(b"2a,-1").unwrap();
            (options.features.spelling, options.features.ignore_linear) =
                (b"a ".into(), b"b".into());
        }
        _ => {}
    }
    (Model::new(options, classes).unwrap(), text)
}

struct Once(Option<Parsed>);

impl<'a> Source<'a> for Once {
    fn start(&mut self, _: u32) -> Result<()> {
        Ok(())
    }
    fn next(&mut self) -> Result<Next<'a>> {
        Ok(self.0.take().map_or(Next::End, |parsed| Next::Job(Box::new(|| Ok(parsed)))))
    }
    fn origin(&self) -> Origin {
        Origin::Text("input".into())
    }
    fn needs_calling_thread(&self) -> bool {
        false
    }
    fn useful_threads(&self) -> usize {
        1
    }
}

/// Any error will do, except a caught panic.
fn settled<T>(outcome: Result<T>) -> Option<T> {
    assert!(!matches!(outcome, Err(Error::Internal(_))), "{:?}", outcome.err());
    outcome.ok()
}

fn read(model: &Model, text: &[u8]) -> Parsed {
    parse(&model.dialect(model.options().keep_names), text, 1)
}

/// Trains and tests. The model's file must load again, which it does only if every number is finite.
fn learn(model: &mut Model, parsed: Parsed) {
    let null = || Some(if cfg!(windows) { "NUL" } else { "/dev/null" }.into());
    let label = model.options().shape().label;
    let forms = if label.is_per_class() || label.has_candidates() { 3 } else { 1 };
    let form = [Form::Answer, Form::Scores, Form::Probabilities][parsed.count() % forms];
    let settings = Settings {
        skip_bad: true,
        wanted: Wanted { count: 3, threshold: Some(0.5), order_only: false },
        ..Settings::default()
    };
    let output = Output { predictions: null(), raw_predictions: null(), form, ..Output::default() };
    for learning in [true, false] {
        let source = &mut Once(Some(parsed.clone()));
        settled(run_vw(model, source, &settings, &output, learning, &mut Vec::new(), &mut |_| {
            Ok(())
        }));
    }
}

fn assert_reloads(model: &Model) {
    let bytes = model.to_bytes().unwrap();
    assert!(Model::from_bytes(&bytes).unwrap().to_bytes().unwrap() == bytes);
}

/// A kind of model, then text.
pub fn text(bytes: &[u8]) {
    let Some((&kind, text)) = bytes.split_first() else { return };
    let (mut model, _) = setup(kind);
    let parsed = read(&model, text);
    // Keeping names turns the fast paths off.
    let other = parse(&model.dialect(!model.options().keep_names), text, 1);
    assert!(
        (&parsed.hashes, &parsed.values, &parsed.faults)
            == (&other.hashes, &other.values, &other.faults)
    );
    let stored = encode_chunk(&parsed);
    assert!(
        encode_chunk(&decode_chunk(&stored, model.dialect(false).label_kind).unwrap()) == stored
    );
    learn(&mut model, parsed);
    assert_reloads(&model);
}

/// A kind of model, then a chunk of a cache whose checksum is taken to be right.
pub fn cache(bytes: &[u8]) {
    let Some((&kind, chunk)) = bytes.split_first() else { return };
    let (mut model, _) = setup(kind);
    let label_kind = model.dialect(false).label_kind;
    // A few bytes can stand for millions of equal features, which is sound but slow.
    if let Some(parsed) = decode_chunk(chunk, label_kind)
        .filter(|p| p.hashes.len() + p.classes.len() + p.count() < 500)
    {
        learn(&mut model, parsed);
        assert_reloads(&model);
    }
}

/// A model file without its checksum, which is made right so that the rest gets read.
pub fn model(bytes: &[u8]) {
    let file = [bytes, &crc32fast::hash(bytes).to_le_bytes()].concat();
    use_file(&file);
}

/// A file of VW's: its flags up to the first zero byte, then what follows its header.
pub fn vw_model(bytes: &[u8]) {
    let (flags, rest) = bytes.split_at(bytes.iter().position(|&byte| byte == 0).unwrap_or(0));
    let numbers = [1, 0, 1_f32.to_bits(), 8, 0, flags.len() as u32, 4].map(u32::to_le_bytes);
    let [one, low, high, bits, none, length, four] = numbers.each_ref().map(|own| &own[..]);
    let pieces = [one, b"\0", b"m", low, high, bits, none, none, none, length, flags];
    let sum = pieces.iter().fold(0, |sum, piece| murmur3(piece, sum)).to_le_bytes();
    for version in [b"\x06\0\0\x009.9.0\0", b"\x06\0\0\x008.6.1\0"] {
        use_file(
            &[version, &pieces.concat()[..], four, &sum, rest.get(1..).unwrap_or_default()]
                .concat(),
        );
    }
    use_file(&[&b"\x06\0\0\x008.0.0\0"[..], bytes].concat());
}

/// A sound input for [`vw_model`].
fn vw_seed(kind: u8) -> Vec<u8> {
    let problems = [
        "",
        "--binary",
        "--oaa 3",
        "--csoaa 2 --named_labels a,b",
        "--csoaa_ldf mc",
        "--multilabel_oaa 2",
    ];
    let others = [
        "--ftrl",
        "--quadratic a: --affix 2a --spelling _",
        "--link glf1 --ignore_linear \\x20",
        "--hash all",
    ];
    let flags =
        format!("{} {}\0\x01", problems[usize::from(kind) % 6], others[usize::from(kind) % 4]);
    let record = |index: u32| {
        [index, 0.5_f32.to_bits(), 2_f32.to_bits(), 1_f32.to_bits()].map(u32::to_le_bytes)
    };
    [
        flags.as_bytes(),
        &[0; 120],
        &1_f64.to_le_bytes(),
        [0, 4, 9].map(record).as_flattened().as_flattened(),
    ]
    .concat()
}

fn use_file(file: &[u8]) {
    let Some(mut model) = settled(Model::from_bytes(file)) else { return };
    for text in [SIMPLE, CLASSES, COSTS, BLOCKS] {
        let parsed = read(&model, text.as_bytes());
        learn(&mut model, parsed);
    }
    settled(model.weight_list());
    settled(model.compacted(Some(file.len())));
    for (base, weighting) in
        [(None, MergeWeighting::Gradients), (Some(&model), MergeWeighting::Importance)]
    {
        settled(merge(&[&model, &model], base, weighting));
    }
}

/// The file of a compact model of one kind or, for every tenth, of a tree.
fn pruned(kind: u8) -> &'static [u8] {
    static FILES: LazyLock<Vec<Vec<u8>>> = LazyLock::new(|| {
        let file = |kind: u8| {
            let (mut model, text) = setup(kind);
            if kind % 10 == 3 {
                let options = Options {
                    reduction: Reduction::MultilabelOaa,
                    learner: LearnerKind::LabelTree,
                    bits: 6,
                    ..Options::default()
                };
                model = Model::new(options, Classes::new(Policy::Open, Vec::new())).unwrap();
                let text: String =
                    (0..4 * u32::from(kind)).map(|n| format!("{n} | x w{}\n", n % 7)).collect();
                let source = &mut Once(Some(read(&model, text.as_bytes())));
                train(&mut model, source, &Settings::default(), true, None, None, &mut |_| Ok(()))
                    .unwrap();
            } else {
                let parsed = read(&model, text.as_bytes());
                learn(&mut model, parsed);
            }
            model.compacted(None).unwrap().to_bytes().unwrap()
        };
        (0..KINDS).map(file).collect()
    });
    &FILES[usize::from(kind % KINDS)]
}

fn header_end(file: &[u8]) -> usize {
    16 + u32::from_le_bytes(file[12..16].try_into().unwrap()) as usize
}

/// A kind of compact model or tree, then what follows the header of its file.
pub fn compact(bytes: &[u8]) {
    let Some((&kind, body)) = bytes.split_first() else { return };
    model(&[&pruned(kind)[..header_end(pruned(kind))], body].concat());
}

/// Sound inputs for [`text`], [`cache`], [`model`], [`compact`] and [`vw_model`], to start from.
pub fn seeds(kind: u8) -> [Vec<u8>; 5] {
    let (mut model, text) = setup(kind);
    let parsed = read(&model, text.as_bytes());
    let chunk = encode_chunk(&parsed);
    learn(&mut model, parsed);
    assert!(model.labels().counters.examples > 0);
    let file = model.to_bytes().unwrap();
    let small = pruned(kind);
    let counts: String = (1..40).map(|at| format!(" {at}:{}", at * at)).collect();
    [
        [&[kind], text.trim_end().as_bytes(), counts.as_bytes()].concat(),
        [&[kind][..], &chunk].concat(),
        file[..file.len() - 4].to_vec(),
        [&[kind], &small[header_end(small)..small.len() - 4]].concat(),
        vw_seed(kind),
    ]
}
