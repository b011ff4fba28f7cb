// The degree, or another measure, over the nodes that have links at each time.
// $dataset (dataset): the dataset
// $kind (kind = null): only nodes of this kind
// $measure (measure = "degree"): degree, strength, or a measure that is stored for each layer
// $family (text = null): only the layers of this family
MATCH (n:Node {dataset: $dataset}) USING INDEX SEEK n:Node(dataset)
WHERE $kind IS NULL OR n.kind = $kind
CALL (n) {
  MATCH (n)-[r]-(m)
  WITH r, m SKIP 0 WHERE m.dataset = $dataset
  RETURN type(r) AS type, r.context AS context, count(*) AS degree,
    sum(coalesce(r.weight, 1.0)) AS strength
}
WITH type, context, collect([n, degree, strength]) AS members
MATCH (d:Dataset {name: $dataset})-[:HAS_LAYER]->(l) USING INDEX SEEK d:Dataset(name)
WHERE l.time IS NOT NULL AND CASE WHEN $family IS NULL THEN l.derived_from IS NULL
  ELSE l.family = $family END
WITH l, type, context, members WHERE type = l.type AND (l.context IS NULL OR context = l.context)
UNWIND members AS member
WITH l, member, member[0] AS n
WITH l, CASE $measure WHEN 'degree' THEN member[1] WHEN 'strength' THEN member[2]
  ELSE n[[i IN range(0, size(l._measures) - 1)
    WHERE l._measures[i] = $measure AND l._measure_kinds[i] = n.kind | l._measure_keys[i]][0]] END AS value
WITH l, count(*) AS nodes, avg(value) AS mean, percentileCont(value, 0.5) AS median,
  min(value) AS least, max(value) AS most
RETURN l.time AS time, l.name AS layer, nodes, mean, median, least, most
ORDER BY l.family, time
