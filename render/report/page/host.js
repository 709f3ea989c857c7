// The page of one host.

// A group with more facts than this starts folded.
const MOST_OPEN_FACTS = 60;

async function hostView(name) {
  const host = hostsByName.get(name);
  if (!host) return h('p.empty', null, `This report has no host named ${name}.`);
  const roots = await loadRoots(host);
  const record = { origins: [], gaps: [], uncollected: {}, ...host.record };
  const unread = path => whyUnread(roots, path, host.record);
  const [health, ...otherFindings] = await Promise.all(report.sections.map(section => hostFindings(host, section)));
  return [
    h('div.lead', null,
      h('div.name', null, h('h2', { tabindex: -1 }, host.name), statusBadges(host), roots.length > 0 && compareField(host)),
      h('p', null, host.seen ? `Last seen ${age(host.seen)}, ${timestamp(host.seen)}` : !roots.length && 'There are no facts to show.')),
    host.trouble?.map((text, i) => h('p.alert', null, !i && host.failed && `The attempt at ${timestamp(host.failed)} failed: `, clipped(text))),
    summary(host),
    health,
    gpusCard(roots, unread),
    portsCard(roots, unread),
    otherFindings,
    gapsCard(record),
    originsCard(record.origins),
    roots.length > 0 && factsCard(roots, record),
  ];
}

function summary(host) {
  const items = [
    ['Distribution', host.distribution], ['Kernel', host.kernel], ['Architecture', host.architecture], ['CPUs', host.cpus],
    ['Memory', host.memory && size(host.memory)], ['GPUs', !host.unknown && gpuText(host)], ['Region', host.region],
    ['Address', host.addresses], ['Groups', namedGroups(host)],
  ].map(([term, value]) => [term, [value].flat().join(', ')]).filter(([, text]) => text);
  return items.length > 0 && h('dl.card.summary', null, items.map(([term, text]) => h('div', null, h('dt', null, term), h('dd', null, clipped(text)))));
}

function card(id, title, note, table, items) {
  table.show(items);
  return items.length > 0 && h('section.card', { id },
    h('div.toolbar', null, h('h3', null, title), note && h('span.note', null, note)), table.element);
}

async function hostFindings(host, section) {
  const findings = (await loadFindings(section.id)).filter(finding => finding.tone !== 'good' && finding.label !== 'not run' && finding.hosts.includes(host.name));
  return card(section.id, section.title, null, findingsTable(section, false), findings);
}

function pairTable(drawValue) {
  return pagedTable('table.pairs', null, item => h('tr', null, h('th.path', { scope: 'row' }, clipped(item.path)), h('td', null, drawValue(item))));
}

function unreadFacts({ gaps, uncollected }) {
  const usual = Object.keys(uncollected).filter(name => !declaredChild(catalog.facts, name)?.onRequest);
  return [...gaps, ...usual.map(name => ({ path: name || 'custom', reason: 'not collected' }))];
}

function gapsCard(record) {
  return card('gaps', 'Gaps', 'Not read, so unknown and not absent', pairTable(gap => clipped(gap.reason)), unreadFacts(record));
}

function originBadge({ kind }) {
  return badge('quiet', kind === 'file' ? 'Static file' : 'Measured');
}

function originsCard(origins) {
  const draw = ({ origin }) => h('span.badges', null, originBadge(origin),
    h('span.path', null, clipped(origin.path)), h('span.note', null, origin.pushed && 'pushed ', clipped(origin.kind)));
  return card('origins', 'Origins', 'Built-in groups are measured by the probe', pairTable(draw), origins.map(origin => ({ path: origin.fact, origin })));
}

function factsCard(roots, { origins, stable }) {
  const groups = roots.map(root => ({ root, name: pathText(root.path), facts: namedLeaves(root) }));
  const total = groups.reduce((sum, group) => sum + group.facts.length, 0);
  const originOf = new Map(origins.map(origin => [origin.fact, origin]));
  const list = h('div');
  const shown = h('span.note', { role: 'status' });
  const search = query => {
    const matches = matcher(query);
    const named = factsNamed(roots, query);
    const found = groups
      .map(({ name, facts }) => ({ name, facts: facts.filter(leaf => named.size ? named.has(leaf.path) : matches(leaf.text ??= `${leaf.path}\n${leaf.fact.json}`.toLowerCase())) }))
      .filter(group => group.facts.length);
    fill(shown, query && `${number(found.reduce((sum, group) => sum + group.facts.length, 0))} of ` || null, number(total),
      stable && ', without what --stable leaves out');
    fill(list, found.length ? found.map(group => factGroup(group, originOf.get(group.name), query)) : h('p.empty', null, 'No fact matches.'));
  };
  search('');
  return h('section.card', { id: 'facts' }, h('div.toolbar', null, h('h3', null, 'Facts'), shown, searchBox('Search by path or word', null, search)), list);
}

function namedLeaves(fact) {
  return leaves(fact).map(leaf => ({ fact: leaf, path: pathText(leaf.path) }));
}

// factsNamed returns the paths of the leaves that a search names, if it is a path in any spelling that find takes.
function factsNamed(roots, query) {
  try {
    if (!/[.[*]/.test(query)) return new Set();
    const path = canonical(parsePath(query));
    prepare({ path }, []);
    const found = roots.filter(root => meets(path[0], root.path[0])).flatMap(root => lookUp(newAnswer(), root, path.slice(1), NO_RECORD).facts);
    // An element of a list of plain values is shown within its list.
    return new Set(found.flatMap(leaves).flatMap(leaf => [pathText(leaf.path), pathText(leaf.path.slice(0, -1))]));
  } catch (error) {
    if (error instanceof Declined) return new Set();
    throw error;
  }
}

function factGroup({ name, facts }, origin, searching) {
  const table = pairTable(({ fact }) => factCell(fact));
  table.show(facts);
  return h('details.group', { open: searching || facts.length <= MOST_OPEN_FACTS ? '' : null },
    h('summary', null, h('span.clip', null, name), h('span.count', null, number(facts.length)), origin && originBadge(origin)),
    table.element);
}
