//! Models of many kinds, and ways to feed them without a file.

use leveret::fuzzing::*;

pub const SIMPLE: &str = "1 2 'a |n:2 x y:-1.5 s:t :3 |m 7:1 8:2\n-1 | x:1e9 z\r\n\n| x\n0 b|m 7\n";
pub const CLASSES: &str = "1 |a x y |b z\n3 0.5 'id |a x:2\n2.0 |b 1:4 2:5\n| x\n";
pub const COSTS: &str = "1:0 2:1.5 3:2 |a x |b y\n3:1 1 |a z:-2\n1 2 |b y\n";
pub const BLOCKS: &str =
    "shared |a u\n1:0 |b x\n2:1 t|b y:2\n\n0:2 |b x\n5:0 |a z\n\n1 |b x\n2 |b y\n";

/// How many kinds of model the first byte of an input chooses from.
pub const KINDS: u8 = 60;

/// A model of one kind, and a text that suits it.
pub fn setup(kind: u8) -> (Model, &'static str) {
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

pub struct Once(pub Option<Parsed>);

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

pub fn read(model: &Model, text: &[u8]) -> Parsed {
    parse(&model.dialect(model.options().keep_names), text, 1)
}

pub fn label_tree() -> Model {
    let options = Options {
        reduction: Reduction::MultilabelOaa,
        learner: LearnerKind::LabelTree,
        bits: 12,
        ..Options::default()
    };
    Model::new(options, Classes::new(Policy::Open, Vec::new())).unwrap()
}

/// How many kinds of model [`table_setup`] has.
pub const TABLE_KINDS: u8 = 12;

/// A model for a table whose column `y` is the label, and how it reads that.
pub fn table_setup(kind: u8) -> (Model, Labels) {
    let y = || Values::Column("y".into());
    let listed = ClassCast { separators: Some(",;".into()), ..ClassCast::default() };
    let (reduction, labels) = match kind % 3 {
        0 => (Reduction::Regression, Labels::Numbers(y())),
        1 => (Reduction::Oaa, Labels::Classes(y(), ClassCast::default())),
        _ => (Reduction::MultilabelOaa, Labels::Sets(y(), listed)),
    };
    let mut options = Options { reduction, bits: 10, ..Options::default() };
    match kind % TABLE_KINDS {
        3..=5 => {
            options.network = Some(NetworkOptions { hidden: 20, learning_rate: 0.5, members: 0 })
        }
        7 | 8 => options.svm = Some(SvmOptions { c: 1.0 }),
        9 => options.rule.loss = Loss::Quantile,
        10 => options.rule.loss = Loss::Logistic,
        11 => return (label_tree(), labels),
        _ => {}
    }
    (Model::new(options, Classes::new(Policy::Open, Vec::new())).unwrap(), labels)
}

/// The columns of a batch but `y`. Those named `text` and `category` are declared to be that.
pub fn columns_of(batch: &ArrowBatch) -> Vec<Column> {
    let text = Text {
        ngrams: 2,
        char_ngrams: Some((2, 4)),
        across_words: true,
        lowercase: true,
        idf: None,
    };
    let curve = Curve { scale: 10.0, knots: vec![-1.0, 0.5, 30.0], ..Curve::default() };
    let column = |name: &String| Column {
        name: name.clone(),
        encoding: match name.as_str() {
            "text" => Some(Encoding::Text(text.clone())),
            "category" => Some(Encoding::Category),
            _ => None,
        },
        if_numbers: Some(curve.clone()),
        ..Column::default()
    };
    batch.columns.iter().map(|own| &own.0).filter(|name| *name != "y").map(column).collect()
}

pub fn json_source(model: &Model, labels: &Labels, json: &[u8]) -> Result<TableSource<'static>> {
    let batch = read_json(json, 1)?;
    let layout = Layout::Columns(columns_of(&batch));
    model.table(Some(layout), labels.clone(), Box::new(vec![Block::Arrow(batch)].into_iter()))
}
