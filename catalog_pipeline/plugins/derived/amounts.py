"""Chooses which field of each sum or product is recomputed, so that all hold and none gives a mask away."""

from collections.abc import Iterable

import numpy as np

from catalog_pipeline.model.derivations import Derivation, Derivations, Kind, rests_on
from catalog_pipeline.model.fields import Field, FieldType
from catalog_pipeline.model.paths import FieldPath
from catalog_pipeline.plugins.derived.products import Product, find_products
from catalog_pipeline.plugins.derived.sample import Sample
from catalog_pipeline.plugins.derived.sums import Sum, find_sums
from catalog_pipeline.plugins.derived.table import Table, range_of

_MOST_SEARCHES, _MOST_COLUMNS = 48, 48


def find_amounts(sample: Sample) -> Derivations:
    """Search around each masked amount, and then around each that a rule changes."""
    amounts = list(filter(sample.is_amount, sample.fields))
    rules, products, sums = _Rules(sample), list[Product](), list[Sum]()
    searched: set[FieldPath] = set()
    while due := [node for node in amounts if rules.changes(node) and node.path not in searched]:
        for node in due[: max(_MOST_SEARCHES - len(searched), 0)]:
            table = Table.around(sample, node, sample.closest(node, amounts, _MOST_COLUMNS))
            with np.errstate(all="ignore"):
                products += find_products(table) if len(table.fields) > 1 else ()
                sums += find_sums(table) if len(table.fields) > 1 else ()
        searched |= {node.path for node in due}
        rules = _Rules(sample)
        rules.choose(products, sums)
    return rules.found


class _Rules:
    """Gives each field one rule at most, and lets none rest on itself."""

    def __init__(self, sample: Sample) -> None:
        self._sample = sample
        self._fields = {node.path: node for node in sample.fields}
        self._products: dict[FieldPath, Product] = {}  # the likeliest for each result
        self.found: Derivations = {}

    def choose(self, products: list[Product], sums: list[Sum]) -> None:
        """Take the rules that fit the most rows first, and of equals, the products."""
        products = sorted(products, key=self._rank)
        self._products = {each.table.fields[each.result].path: each for each in reversed(products)}
        relations: list[Product | Sum] = [
            *products,
            *sorted(sums, key=lambda each: (bool(each.addend), len(each.signs))),
        ]
        for each in sorted(relations, key=lambda each: -round(each.share, 2)):
            if isinstance(each, Product):
                self._add_product(each)
            else:
                self._add_sum(each)

    def changes(self, node: Field) -> bool:
        return self._sample.is_masked(node) or node.path in self.found

    def _rank(self, product: Product) -> tuple[object, ...]:
        """Order products, and the ways to solve each, from the likeliest to be the data's own rule."""
        result, factor = product.table.fields[product.result], product.options["factor"]
        divides = "/" in factor or min(product.powers.values()) < 0
        return (
            -round(product.share, 2),
            len(product.powers),
            divides and product.is_exact,  # the masked amounts would not divide evenly
            self._sample.is_masked(result),
            -product.table.size(product.result) * 10.0 ** product.options["scale"],  # the finer loses nothing
        )

    def _add_product(self, product: Product) -> None:
        table, result = product.table, product.table.fields[product.result]
        sources = [table.fields[column] for column in product.powers]
        if result.path in self.found or not self._may_follow(result, sources):
            return
        if not any(map(self.changes, sources)):
            if not self.changes(result):
                return
            self._add_factor(product)
        options = {"powers": list(product.powers.values()), **product.options}
        if product.addends:
            options["addends"] = [product.addends.get(column, 0) for column in product.powers]
        self.found[result.path] = Derivation(Kind.PRODUCT, tuple(node.path for node in sources), options)

    def _add_factor(self, product: Product) -> None:
        """Mask the factor that is most like money, so that the product can be recomputed."""
        table, columns = product.table, [each for each in product.powers if each not in product.addends]
        finest = max(columns, key=lambda each: (table.scales[each], table.distinct(each), table.size(each)))
        node, result = table.fields[finest], table.fields[product.result]
        options = {"range": range_of(self._sample.numbers(node)), "scale": table.scales[finest]}
        self.found[node.path] = Derivation(Kind.FACTOR, (result.path,), options)

    def _add_sum(self, found: Sum) -> None:
        table, signs = found.table, found.signs
        members = {column: table.fields[column] for column in signs}
        changing = {node.path for node in members.values() if self.changes(node)}
        if self._is_known(changing) or (not found.addend and self._are_masked_alike(list(members.values()))):
            return
        for column in self._results(table, members):
            result = members[column]
            terms = sorted(signs.keys() - {column}, key=lambda each: (signs[each] * signs[column], each))
            if changing - {result.path} and self._may_follow(result, map(members.__getitem__, terms)):
                scale = 0 if result.type == FieldType.INTEGER else max(table.scales[each] for each in signs)
                options: dict[str, object] = {
                    "signs": [-signs[each] * signs[column] for each in terms],
                    "scale": scale,
                }
                options |= {"addend": found.addend * signs[column]} if found.addend else {}
                self.found[result.path] = Derivation(Kind.SUM, tuple(members[n].path for n in terms), options)
                return

    def _results(self, table: Table, members: dict[int, Field]) -> list[int]:
        """List the columns that a sum may recompute, the likeliest result first."""
        waiting = (node.path for node in members.values() if not self.changes(node))
        products = [self._products[path] for path in waiting if path in self._products]
        needed = {each.table.fields[column].path for each in products for column in each.powers}
        ranks = {}
        for column, node in members.items():
            rule = self.found.get(node.path)
            if table.varies(column) and (not rule or (rule.kind == Kind.PRODUCT and len(rule.sources) == 1)):
                ranks[column] = (
                    bool(rule),  # a multiple gives way only as a last resort
                    node.path in needed,
                    2 * table.distinct(column) < table.distinct(0),  # such as a budget that many share
                    not table.has_both_signs(column),  # as a difference has
                    -table.size(column),  # the total, and else the largest term
                    -self._sample.place(node),
                )
        return sorted(ranks, key=ranks.__getitem__)

    def _is_known(self, changing: set[FieldPath]) -> bool:
        """Tell whether a sum with the same changing fields has a rule, so that this one will hold too."""
        return any(
            changing == {each for each in (path, *rule.sources) if self.changes(self._fields[each])}
            for path, rule in self.found.items()
            if rule.kind == Kind.SUM or len(rule.sources) == 1
        )

    def _are_masked_alike(self, nodes: list[Field]) -> bool:
        """Tell whether these are two equal fields, which their masks keep equal."""
        is_alike = all(node.pii and node.path not in self.found for node in nodes)
        return len(nodes) == 2 and is_alike and nodes[0].classification == nodes[1].classification

    def _may_follow(self, result: Field, sources: Iterable[Field]) -> bool:
        return not any(rests_on(self.found, node.path, result.path) for node in sources)
