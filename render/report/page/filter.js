// Which hosts pass a filter. Versions and dates go by the positions that Go has worked out (see scale.go).

const [NO, MAYBE, YES] = [0, 1, 2];

// A verdict is the least and the most that find could answer. They differ where the page is unsure.
const FAILS = { least: NO, most: NO };
const PASSES = { least: YES, most: YES };

function certain(passes) {
  return passes ? PASSES : FAILS;
}

function unknownFor(reason) {
  return reason ? { least: MAYBE, most: MAYBE, reason } : FAILS;
}

function unsureFor(unsure) {
  return { least: NO, most: YES, unsure };
}

function joined(pick, a, b) {
  const least = pick(a.least, b.least);
  const most = pick(a.most, b.most);
  if (a.least === least && a.most === most) return a;
  return b.least === least && b.most === most ? b : { least, most, reason: a.reason ?? b.reason, unsure: a.unsure ?? b.unsure };
}

function opposite(verdict) {
  return { ...verdict, least: YES - verdict.most, most: YES - verdict.least };
}

function evaluate(filter, verdictOf) {
  if (filter.not) return opposite(evaluate(filter.not, verdictOf));
  if (filter.path) return verdictOf(filter);
  return (filter.all ?? filter.any).map(operand => evaluate(operand, verdictOf)).reduce((a, b) => joined(filter.all ? Math.min : Math.max, a, b));
}

function testsOf(filter) {
  return filter.path ? [filter] : (filter.all ?? filter.any ?? [filter.not]).flatMap(testsOf);
}

// loadVerdicts returns a function that gives a host's verdict, and the paths that no host has.
async function loadVerdicts(text) {
  const { filter } = parseFilter(text);
  await loadCatalog();
  const verdicts = new Map();
  const unseen = [];
  await Promise.all(testsOf(filter).map(async test => {
    prepare(test, []);
    let seen = false;
    const verdictOf = await loadLookup(test.path, (answer, record) => {
      seen ||= answer.facts.length > 0;
      return judge(test, answer, record);
    });
    verdicts.set(test, new Map(report.hosts.map(host => [host, verdictOf(host)])));
    if (!seen) unseen.push(test.name);
  }));
  return { verdictOf: host => evaluate(filter, test => verdicts.get(test).get(host)), unseen };
}

// runFilter returns the hosts that pass, and the reason for each host that is unknown. It declines if it is unsure of any.
async function runFilter(text) {
  const { verdictOf, unseen } = await loadVerdicts(text);
  const result = { passing: new Set(), unknown: new Map(), unseen };
  for (const host of report.hosts) {
    const { least, most, reason, unsure } = verdictOf(host);
    if (least !== most) decline(unsure);
    if (least === YES && !host.unknown) result.passing.add(host);
    else if (least !== NO) result.unknown.set(host, host.unknown ?? reason);
  }
  return result;
}

// prepare reads a test's value, and those of its selectors. entries is the path that a selector starts from.
function prepare(test, entries) {
  const path = [...entries, ...test.path];
  const declared = declarationOf(path);
  if (entries.length && !declared && declarationOf(entries)?.fields) decline(`${test.name} is no fact of these entries`);
  test.path.forEach((step, i) => {
    if (step.selector) for (const inner of testsOf(step.selector)) prepare(inner, [...path.slice(0, entries.length + i), { key: '', any: true }]);
  });
  if (!test.operator) return;
  const { operator, literal } = test;
  test.judged = new Map();
  test.orders = /[<>]/.test(operator);
  if (operator.endsWith('~')) test.pattern = regularExpression(literal);
  else Object.assign(test, { quantity: parseQuantity(literal), span: parseDate(literal), network: parseNetwork(literal) });
  if (test.orders && !/^[^<>=|,]+$/.test(literal)) decline(`${operator} takes one value`);
  // A custom fact may hold the name of any other group, so there only a host's own fact tells.
  const group = declarationOf(path.slice(0, 1));
  if (group?.since === 1 && !group.onRequest) vet(test, declared);
}

function vet(test, declared) {
  const is = misfit(test, declared);
  if (is) decline(`${test.name} is ${is}`);
}

// misfit says what a declared fact is, if the test's value may be something else.
function misfit({ literal, quantity, span, network, orders, pattern }, declared) {
  const { kind, valueKind } = declared?.kind === 'list' ? declared.entry : declared ?? {};
  if (kind === 'map' || kind === 'object') return 'a map or a list of maps; name a fact within it';
  if (pattern) return '';
  if (kind === 'boolean') return (orders || !/^(true|false)$/i.test(literal)) && 'true or false';
  if (valueKind === 'size') return (!quantity || quantity.unit === '%') && 'a size, such as 64GiB';
  if (valueKind === 'percent') return (!quantity || quantity.unit.endsWith('b')) && 'a percentage, such as 85%';
  if (kind === 'integer' || kind === 'number') return quantity?.unit !== '' && 'a number with no unit';
  if (valueKind === 'date') return !span && 'a date, such as 2025-01-31, 2025-01-31T12:00:00Z or now+30d';
  if (valueKind === 'address') return !network && 'an address, and the page reads those of IPv4, such as 10.2.0.0/16';
  if (/package|kernel|version/.test(valueKind)) return (literal.includes('*') || !/\d/.test(literal) && (orders || valueKind !== 'version')) && 'a version';
  const words = declared?.enum ?? declared?.entry?.enum;
  return words && (orders || !words.includes(literal)) && `one of ${words.join(', ')}`;
}

function judge(test, answer, record) {
  let verdict = FAILS;
  for (const fact of answer.facts) {
    verdict = joined(Math.max, verdict, test.operator ? matchFact(test, fact, record) : certain(fact.json !== 'false' && fact.json !== 'null'));
  }
  if (answer.unknown) verdict = joined(Math.max, verdict, unknownFor(`${test.name}: ${answer.unknown}`));
  return answer.unsure ? joined(Math.max, verdict, unsureFor(answer.unsure)) : verdict;
}

function matchFact(test, fact, record) {
  if (!fact.json || fact.json === '{}' || fact.label.tooDeep) return unsureFor(`${test.name} is a map or a list of maps; name a fact within it`);
  // Most values repeat, so each is judged once for each declaration and scale.
  if (!test.judged.has(fact.declared)) vet(test, fact.declared);
  const judged = entryOf(entryOf(test.judged, fact.declared, () => new Map()), fact.label.scale, () => new Map());
  const verdictOf = json => entryOf(judged, json, () => holds(test, fact, json));
  const verdict = fact.json[0] === '['
    ? elementsOf(fact.json).reduce((sum, json) => joined(Math.max, sum, verdictOf(json)), unknownFor(addUnread(newAnswer(), fact, record).unknown))
    : verdictOf(fact.json);
  return test.operator[0] === '!' ? opposite(verdict) : verdict;
}

// holds tests one plain value, and leaves negation to the caller.
function holds(test, fact, json) {
  const text = textOf(json);
  if (test.pattern) return certain(test.pattern.test(text));
  const sign = signOf(test, fact, json, text);
  if (sign === '?') return unsureFor(`the page cannot compare ${text.slice(0, 40)} with ${test.literal}`);
  if (sign === UNLIKE) return unknownFor(`${test.name}: ${text.slice(0, 40)} cannot be compared with ${test.literal}`);
  return certain(test.orders ? test.operator.includes(sign) : sign === '=');
}

const UNLIKE = 'unlike';
const DOTTED = /^\d+(\.\d+)*$/;
const WORD = /^[a-z_]*$/i;
const MAY_BE_QUANTITY = /^[\d\s.+e-]+[a-z]{0,3}\s*%?$/i;

function signBetween(a, b) {
  return a < b ? '<' : a > b ? '>' : '=';
}

// signOf returns <, = or >, ≠ for text that differs, UNLIKE, or ? where the page cannot tell.
function signOf(test, fact, json, text) {
  const { literal, orders, quantity, network } = test;
  const [scale, kind] = [fact.group?.scales[fact.label.scale], fact.label.scale?.split(' ')[0]];
  const isTruth = /^(true|false|null)$/i.test(literal);
  const same = equal => equal ? '=' : '≠';
  if (/^[tfn]/.test(json)) return orders || json !== 'null' && !isTruth ? UNLIKE : same(json === literal.toLowerCase());
  if (fact.declared?.valueKind === 'package') return scale ? versionSign(scale, text, literal, true) : '?';
  if (json[0] !== '"') {
    if (isTruth && !orders) return '≠';
    if (kind && DOTTED.test(literal)) return versionSign(scale, text, literal);
    // Fractions are slow, and only close values need them.
    const distance = quantity && text - (quantity.roughly ??= Number(quantity.numerator) / Number(quantity.denominator));
    if (Math.abs(distance) > Math.abs(text) / 1e9) return signBetween(distance, 0);
    const value = parseQuantity(text);
    if (value && quantity) return signBetween(value.numerator * quantity.denominator, quantity.numerator * value.denominator);
    return WORD.test(literal) ? UNLIKE : '?';
  }
  if (kind === 'date') {
    const at = scale[text]?.rank;
    return at === undefined ? UNLIKE : at < test.span[0] ? '<' : at > test.span[1] ? '>' : '=';
  }
  const address = network && parseNetwork(text);
  if (orders && kind) return kind !== 'named' || DOTTED.test(literal) ? versionSign(scale, text, literal) : '?';
  if (orders) return address ? signBetween(address.first, network.first) : '?';
  if (text === literal) return '=';
  if (network) return same(address && !text.includes('/') ? Math.floor(address.first / network.size) === Math.floor(network.first / network.size) : address?.first === network.first && address.size === network.size);
  const mayBeAddress = /^[\d.]+\/\d+$|^[\da-f.]*:[\da-f.:]*(%.*|\/\d+)?$/i;
  if (mayBeAddress.test(literal) && /::|(:.*){7}/.test(literal) && mayBeAddress.test(text)) return '?';
  return MAY_BE_QUANTITY.test(literal) && MAY_BE_QUANTITY.test(text) && /[b%]$/im.test(`${literal}\n${text}`) ? '?' : '≠';
}

// versionSign compares a version with a value by the first number in which they differ, where Go says that it decides.
function versionSign(scale, text, literal, isPackage) {
  if (!/^\d/.test(literal)) return '?';
  const hasEpoch = literal.includes(':');
  if (hasEpoch && !/^\d+:[^:]+$/.test(literal)) return '?';
  if (!hasEpoch) text = scale[text].bare ?? text;
  const { word, stems = '', rank, bare } = scale[text];
  if (word) return UNLIKE;
  if (isPackage && /^[^-]+-[^-]+$/.test(literal) && Object.hasOwn(scale, literal)) return signBetween(rank, scale[literal].rank);
  if (hasEpoch && !bare) return '?';
  // The pieces of each are numbers at even places, and what lies between them at odd ones.
  const [have, want] = [text, literal].map(version => version.match(/\d+|\D+/g));
  for (let i = 0; 5 * i / 2 < stems.length; i += 2) {
    const [stem, zero, beyond, decides, decidesPadded] = stems.slice(5 * i / 2);
    if (have[i] !== want[i]) {
      const afterHyphen = isPackage && want.slice(0, i).join('').includes('-') && /-.*-/.test(literal);
      const sign = signBetween(BigInt(have[i]), BigInt(want[i]));
      return (/^0./.test(want[i]) ? decidesPadded : decides) === '+' && sign !== '=' && !afterHyphen && want[i].length < 18 ? sign : '?';
    }
    const rest = want.slice(i + 1).join('');
    if (!rest) return stem;
    if (rest === '.0') return zero;
    if (have[i + 1] !== want[i + 1] || !have[i + 2] || !want[i + 2]) return /^\.[1-9]\d{0,16}(\.\d+)*$/.test(rest) ? beyond : text === literal ? '=' : '?';
  }
  return '?';
}

// parseQuantity reads a number, a size or a percentage as a fraction.
function parseQuantity(text) {
  const [, whole, decimals = '', written = ''] = /^(-?\d+)(?:\.(\d+))?(%|[kmgtp]i?b)?$/i.exec(text) ?? [];
  const unit = written.toLowerCase();
  if (!whole || unit.endsWith('b') && whole[0] === '-') return undefined;
  const [numerator, denominator] = [BigInt(whole + decimals), 10n ** BigInt(decimals.length)];
  return unit.endsWith('b') ? { numerator: numerator * BigInt(catalog.units[unit]) / denominator, denominator: 1n, unit } : { numerator, denominator, unit };
}

// parseDate returns the first and the last millisecond that a date stands for. Now is when the report was written.
function parseDate(text) {
  const relative = /^now(?:([+-]\d{1,4})([smhdw])|([+-]\d{1,2})y)?$/.exec(text);
  const DAY = 86_400_000;
  if (relative) {
    const [, amount = 0, unit = 's', years = 0] = relative;
    const at = report.written + amount * { s: 1000, m: 60_000, h: 3_600_000, d: DAY, w: 7 * DAY }[unit] + years * 365 * DAY;
    return [at, at];
  }
  const at = /^\d{4}-\d\d-\d\d(T\d\d:\d\d:\d\dZ)?$/.test(text) ? Date.parse(text) : NaN;
  if (Number.isNaN(at) || !new Date(at).toISOString().startsWith(text.replace('Z', ''))) return undefined;
  return [at, text.includes('T') ? at : at + DAY - 1];
}

function parseNetwork(text) {
  const parts = /^(0|[1-9]\d*)\.(0|[1-9]\d*)\.(0|[1-9]\d*)\.(0|[1-9]\d*)(?:\/(0|[1-9]\d?))?$/.exec(text);
  const [octets, bits] = [parts?.slice(1, 5).map(Number), Number(parts?.[5] ?? 32)];
  if (!parts || bits > 32 || octets.some(octet => octet > 255)) return undefined;
  return { first: octets.reduce((sum, octet) => 256 * sum + octet), size: 2 ** (32 - bits) };
}

// sortKey is what a value sorts by in a column: its position if it has one, a number, or its text.
function sortKey({ json, label, group }) {
  const text = textOf(json);
  const scale = group?.scales[label.scale];
  return (scale?.[scale[text]?.bare ?? text])?.rank ?? (/^[\d-]/.test(json) ? Number(json) : text);
}
