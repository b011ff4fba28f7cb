// The links gained and lost from one dataset to another, in layers of the same name.
// $dataset (dataset): the dataset
// $other (dataset): the later dataset
// $layer (text = null): only this layer
// $names (map = {}): for each kind whose ids are numbers, the property that names a node
UNWIND [[$dataset, -1], [$other, 1]] AS side
CALL (side) {
  MATCH (a:Node {dataset: side[0]}) USING INDEX SEEK a:Node(dataset)
  CALL (a) { MATCH (a)-[r]->(b) RETURN r, b }
  WITH * WHERE b.dataset = a.dataset
  WITH type(r) AS type, r.context AS context, collect([a, b]) AS pairs
  MATCH (d:Dataset {name: side[0]})-[:HAS_LAYER]->(l) USING INDEX SEEK d:Dataset(name)
  WHERE type = l.type AND (l.context IS NULL OR context = l.context)
    AND ($layer IS NULL OR l.name = $layer)
  UNWIND pairs AS pair
  WITH l, pair, [pair[0].kind, toString(pair[0].id)] AS a, [pair[1].kind, toString(pair[1].id)] AS b
  WITH l, pair, a, b, l.directed OR l.source_layer <> l.target_layer OR a < b AS in_order
  RETURN l.name AS layer, CASE WHEN in_order THEN [a, b] ELSE [b, a] END AS ends,
    CASE WHEN in_order THEN pair ELSE reverse(pair) END AS nodes
}
WITH layer, ends, sum(side[1]) AS balance, min(nodes) AS nodes
WHERE balance <> 0
WITH *, nodes[0] AS a, nodes[1] AS b
RETURN layer, ends[0][1] AS source, ends[1][1] AS target,
  CASE WHEN balance > 0 THEN 'gained' ELSE 'lost' END AS change,
  a[$names[a.kind]] AS source_name, b[$names[b.kind]] AS target_name
ORDER BY layer, change, source, target
