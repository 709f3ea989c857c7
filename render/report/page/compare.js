// Two hosts side by side, with only the facts in which they differ.

const MOST_NAMES = 50;

function compareField(host) {
  const names = h('datalist', { id: 'host-names' });
  const offer = ({ target }) => fill(names, report.hosts.filter(other => other !== host && other.name.includes(target.value))
    .slice(0, MOST_NAMES).map(other => h('option', { value: other.name })));
  const input = h('input.field', { id: 'compare', list: names.id, placeholder: 'Another host', 'aria-label': 'Host to compare with', autocomplete: 'off', onfocus: offer, oninput: offer });
  const go = () => { if (input.value.trim()) location.hash = link({ host: host.name, with: input.value.trim() }); };
  input.addEventListener('keydown', event => event.key === 'Enter' && go());
  return h('div.compare', null, input, names, h('button.action', { onclick: go }, 'Compare'));
}

// caveats say why a host may differ in more than the table shows.
function caveats({ name, trouble, states, record }) {
  const unread = unreadFacts(record).map(gap => gap.path);
  return [
    trouble ? `The last attempt on ${name} failed, so its facts are from an earlier run.` : states.includes('stale') && `The snapshot of ${name} is stale.`,
    unread.length > 0 && `Not read on ${name}, so not compared: ${unread.join(', ')}`,
  ].filter(Boolean);
}

async function compareView(...names) {
  const hosts = names.map(name => hostsByName.get(name));
  if (hosts.includes(undefined)) return h('p.empty', null, `This report has no host named ${names[hosts.indexOf(undefined)]}.`);
  const roots = await Promise.all(hosts.map(loadRoots));
  const blank = hosts.find(host => !host.record);
  if (blank) return h('p.empty', null, `${blank.name} cannot be compared: ${blank.unknown}.`);
  const pairs = new Map();
  roots.forEach((groups, side) => {
    for (const { path, fact } of groups.flatMap(namedLeaves)) entryOf(pairs, path, () => ({ path, sides: [] })).sides[side] = fact;
  });
  const differing = [...pairs.values()].filter(({ sides: [a, b] }) => a?.json !== b?.json).sort((a, b) => NATURAL.compare(a.path, b.path));
  const isOwn = ({ sides }) => sides.some(({ declared, label }) => declared?.volatile || declared?.identity || label.transient);
  const cell = ({ sides }, side) => {
    if (sides[side]) return factCell(sides[side]);
    const reason = whyUnread(roots[side], sides[1 - side].path, hosts[side].record);
    return h('span.note', null, reason ? `unknown: ${reason}` : 'absent');
  };
  const table = pagedTable('table.findings.differences', [heading('Fact'), names.map(name => h('th', { scope: 'col' }, hostLink(name)))],
    pair => h('tr', null, h('td.path', null, clipped(pair.path)), names.map((name, side) => h('td.value', { 'data-label': name }, cell(pair, side)))), 'No such fact differs.');
  const shown = h('span.note', { role: 'status' });
  const update = () => {
    const matches = matcher(search.value);
    const rows = differing.filter(pair => (everything.checked || !isOwn(pair)) && matches([pair.path, ...pair.sides.map(fact => fact.json)].join('\n').toLowerCase()));
    fill(shown, `${number(rows.length)} of ${count(differing.length, 'difference')}`);
    table.show(rows);
  };
  const everything = h('input', { type: 'checkbox', onchange: update });
  const search = searchBox('Search differences', null, update);
  update();
  return [
    h('div.lead', null, h('h2', { tabindex: -1 }, names.join(' and ')), h('p', null, hosts.map(host => `${host.name} was last seen ${host.seen ? age(host.seen) : 'at an unknown time'}.`).join(' '))),
    omissions(hosts.flatMap(caveats)),
    h('section.card', null, h('div.toolbar', null, shown, h('label.note', null, everything, ' Include readings, serials and addresses'), search), table.element),
  ];
}
