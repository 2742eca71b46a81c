"""The kinds of scene."""

from __future__ import annotations

from collections.abc import Callable, Sequence

import numpy as np

from hise_ros.training.rendering import furniture, household, products
from hise_ros.training.rendering.meshes import QUARTER, Shape, Vector, box, shape, turn
from hise_ros.training.rendering.painting import Painter
from hise_ros.training.rendering.placing import LYING, Area
from hise_ros.training.rendering.scene import Focus, Scene
from hise_ros.training.rendering.utensils import utensil

_SLAB = 0.2  # The thickness of floors and walls.
_OWN_SHARE = 0.7  # How often the user's meshes stand in for a generated thing.
_FROM_ABOVE = (0.75, 1.65)


class Layout:
    """Builds one scene. Each public method is a kind of scene."""

    def __init__(self, painter: Painter, parts: Sequence[Callable[[Painter], Shape]] = ()) -> None:
        p = self.p = painter
        self._parts = parts
        self.scene = Scene(np.array([p.between(3.2, 6), p.between(3.2, 6), p.between(2.5, 3)]))
        self._floor = Area(self.scene, p, (0, 0, 0), self.scene.room)
        self._build_room()

    def packed(self) -> None:
        """A bin of one or two products in rows."""
        p = self.p
        goods = self._thing(products.product)
        lying = self._lying(goods)
        extent = np.abs(lying) @ goods.size
        counts = np.maximum(np.array([p.between(0.25, 0.55), p.between(0.2, 0.4)]) // extent[:2], 2)
        size = np.minimum(counts, (p.count(3, 9), p.count(3, 7))) * (extent[:2] + 0.004)
        layers = 2 if p.chance(0.3) and extent[2] < 0.1 else 1
        second = p.between(0.1, 0.25) if p.chance(0.45) else 0
        slack = p.pick([0.004, 0.02, p.between(0.02, 0.2)])
        inside = size + np.array([second + slack, slack * p.between(0.2, 1)])
        whole = self._bin(inside, extent[2] * layers * p.between(0.5, 1.2) + p.between(0, 0.1))
        rows = whole.size - (second, 0) if p.chance(0.4) else size
        corner = (whole.size - rows) / 2 * (-1, p.pick([-1, 0, 1]))
        first = len(self.scene.items)
        Area(self.scene, p, whole.centre + np.r_[corner, 0], rows).pack(goods, lying, layers)
        if second:
            other = goods if p.chance(0.35) else self._thing(products.product)
            lying = self._lying(other)
            if ((np.abs(lying) @ other.size)[:2] < (second, inside[1])).all():
                beside = whole.centre + np.array([(inside[0] - second) / 2, 0, 0])
                Area(self.scene, p, beside, (second, inside[1])).pack(other, lying)
        if p.chance(0.3):
            for item in list(self.scene.items.values())[first:]:
                whole.reserve(item.centre, 2 * item.reach, item.top - whole.centre[2])
            whole.pile([goods] * p.count(1, 4), 0.3)

    def dumped(self) -> None:
        """A bin with a pile of one or two products or parts."""
        p = self.p
        goods = self._thing(p.weighted({products.product: 8, household.fitting: 1, _small: 1}))
        inside = np.clip(goods.size.max() * p.between(2.2, 4), 0.2, 0.6) * np.array([1, 0.75])
        fill = inside.prod() / np.sort(goods.size)[1:].prod() * p.between(0.5, 1.5)
        count = int(np.clip(fill, 5, 26))
        kinds = [goods, self._thing(products.product) if p.chance(0.35) else goods]
        shapes = [p.pick(kinds) for _ in range(count)]
        self._bin(inside, p.between(0.08, 0.2)).pile(shapes, p.pick([0.15, 0.5, 0.9]))

    def piles(self) -> None:
        """A pile of different things, in a bin or on a table."""
        p = self.p
        shapes = [self._thing(_small) for _ in range(p.count(5, 13))]
        shapes += [p.pick(shapes) for _ in range(p.count(0, 7))]
        inside = p.between(0.32, 0.55), p.between(0.28, 0.4)
        self._bin(inside, p.between(0.08, 0.22), 0.55).pile(shapes, p.pick([0.1, 0.4, 0.9]))

    def tables(self) -> None:
        """Thin things, crockery and desk things, apart or touching."""
        p = self.p
        top = self._table((p.between(0.9, 1.7), p.between(0.65, 1.0)), p.count(3, 7))
        for _ in range(p.pick([0, 0, 1, 2])):
            device = p.pick([household.monitor, household.keyboard])(p)
            top.scatter(device, turn(z=p.about(0.5)))
        for _ in range(p.pick([0, 0, 1, 3])):
            top.scatter(household.paper(p), turn(z=p.angle()), climb=0.004)
        gap, climb = p.pick([0, 0.1, 0.4]), p.pick([0.004, 0.004, 0.02])
        top.crowding = p.between(0.5, 1)
        for _ in range(p.count(1, 8)):
            thing = self._thing(household.oddment)
            for _ in range(p.pick([1, 1, 1, 2, 3])):
                lying = self._lying(thing) if p.chance(0.3) else turn()
                top.scatter(thing, turn(z=p.angle()) @ lying, 0.004, gap)
        heading, disorder = p.angle(), p.pick([0.15, 3, 3])
        for _ in range(p.count(3, 11)):
            thing = utensil(p)
            for _ in range(p.pick([1, 1, 1, 2, 3])):
                top.scatter(thing, turn(z=heading + p.about(disorder)), climb, gap)
        self.scene.focus = Focus(top.centre, 0.15, (0.45, 1.5), (0.35, 1.35))

    def stacks(self) -> None:
        """Books, boxes and plates, one on another."""
        p = self.p
        top = self._table((p.between(0.7, 1.1), p.between(0.6, 0.8)), p.count(1, 4))
        top.crowding = 0.8
        for _ in range(p.count(2, 4)):
            kind = p.weighted({"books": 5, "same": 2, "boxes": 2, "plates": 1})
            count = p.count(2, 5)
            if kind in ("same", "plates"):
                shapes = [self._thing(products.product) if kind == "same" else household.dish(p)]
                shapes *= count
            else:
                makers = [products.book] if kind == "books" else [products.carton, products.parcel]
                shapes = [p.pick(makers)(p) for _ in range(count)]
                shapes.sort(key=lambda each: -each.size[0])
            if kind != "plates" and p.chance(0.3):
                shapes.append(self._thing(_small))
            top.stack(shapes, nested=kind == "plates")
        for _ in range(p.count(0, 4)):
            top.scatter(self._thing(_small), turn(z=p.angle()))
        self.scene.focus = Focus(top.centre + np.r_[0, 0, 0.06], 0.1, (0.45, 1.3), (0.15, 1.1))

    def shelves(self) -> None:
        """Rows of products and books."""
        p = self.p
        width, deep, pitch = p.between(0.6, 1.2), p.between(0.25, 0.4), p.between(0.3, 0.4)
        levels = p.between(0.1, 0.6) + pitch * np.arange(p.count(3, 4))
        y = self.scene.room[1] / 2 - deep / 2 - 0.03
        unit = furniture.shelving(p, width, deep, levels)
        self.scene.stand(unit, (0, y, 0), class_name="table")
        stock = [self._thing(products.product) for _ in range(p.count(3, 6))]
        books = [products.book(p, p.between(0.17, 0.27)) for _ in range(p.pick([0, 6, 9]))]
        for level in levels:
            self._stock_shelf((0, y, level), (width, deep, pitch - furniture.BOARD), stock, books)
        self._floor.reserve((0, y - 0.8), (width + 0.8, 2.2))
        self._furnish(p.count(1, 4))
        self.scene.focus = Focus((0, y - deep / 3, levels.mean()), 0.25, (0.5, 2), (-0.2, 0.6), 0.8)

    def rooms(self) -> None:
        """Furniture, and things on the floor and on a table."""
        p = self.p
        top = self._table((p.between(0.7, 1.5), p.between(0.6, 0.9)), p.count(10, 16))
        for area, count in ((top, p.count(2, 6)), (self._floor, p.count(5, 12))):
            for _ in range(count):
                area.scatter(self._thing(household.oddment), turn(z=p.angle()))
        self.scene.focus = Focus((0, 0, 0.45), 0.9, (1.5, 4), (0.05, 0.7))

    def _thing(self, maker: Callable[[Painter], Shape]) -> Shape:
        own = self._parts and self.p.chance(_OWN_SHARE)
        return (self.p.pick(self._parts) if own else maker)(self.p)

    def _lying(self, goods: Shape) -> np.ndarray:
        """Round things mostly stand, and flat ones mostly lie."""
        settled = goods.solids[0].form == "cylinder" or goods.size[2] < 0.025
        return self.p.pick(LYING[:2] if self.p.chance(0.75 if settled else 0.4) else LYING)

    def _build_room(self) -> None:
        p, scene = self.p, self.scene
        x, y, z = scene.room
        paint, ground = p.mottled(p.pale()) if p.chance(0.85) else p.surface(), p.surface()
        scene.add(shape(box((x, y, _SLAB), ground)), (0, 0, -_SLAB / 2), class_name="floor")
        scene.add(shape(box((x, y, _SLAB), p.pale())), (0, 0, z + _SLAB / 2), class_name="ceiling")
        for quarter, (long, out) in enumerate([(x, y), (y, x)] * 2):
            facing = turn(z=quarter * QUARTER)
            skirting = box((long, _SLAB + 0.02, 0.09), p.neutral(), (0, 0, 0.045 - z / 2))
            wall = shape(box((long, _SLAB, z), paint) + skirting)
            scene.add(wall, facing @ (0, (out + _SLAB) / 2, z / 2), facing, "wall")

    def _furnish(self, count: int) -> None:
        p, room = self.p, self.scene.room
        large = [furniture.cabinet, furniture.cabinet, furniture.sofa, furniture.picture]
        small = [furniture.chair] * 3 + [furniture.basket, furniture.lamp, furniture.sack, _crate]
        for _ in range(count):
            if p.chance(0.55):
                self._floor.scatter(p.pick(small)(p), turn(z=p.angle()))
                continue
            maker, quarter = p.pick(large), p.count(0, 3)
            piece, facing = maker(p), turn(z=quarter * QUARTER)
            long, out = room[quarter % 2], room[1 - quarter % 2]
            spot = facing @ (p.about((long - piece.size[0]) / 2), (out - piece.size[1]) / 2, 0)
            if self._floor.is_free(piece, spot[:2], facing):
                item = self._floor.put(piece, spot[:2], facing)
                item.centre[2] += p.between(0.7, 1.4) * (maker is furniture.picture)

    def _table(self, size: Vector, company: int) -> Area:
        p = self.p
        spot = 0, (self.scene.room[1] - size[1]) / 2 - 0.02 if p.chance(0.3) else 0
        piece = furniture.table(p, (*size, p.between(0.45, 0.9)))
        table = self._floor.put(piece, spot, turn(), "table")
        self._floor.crowding = 0.7
        self._furnish(company)
        return Area(self.scene, p, (*spot, table.top), size)

    def _bin(self, inside: Vector, height: float, walled: float = 0.85) -> Area:
        """The floor of a bin that stands on a table or the ground, or else that bare place."""
        p = self.p
        if p.chance(0.75):
            size = inside[0] + p.between(0.2, 0.9), inside[1] + p.between(0.2, 0.5)
            around = self._table(size, p.count(0, 2))
        else:
            around = Area(self.scene, p, (0, 0, 0), (1.4, 1.2))
        centre = around.centre.copy()
        if p.chance(walled):
            tote = furniture.tote(p, (*inside, max(height, 0.03)))
            base = tote.solids[0]
            on = centre - np.r_[base.centre[:2], 0]
            item = self.scene.stand(tote, on, class_name="bin")
            around.reserve(item.centre, item.size)
            centre[2] = item.centre[2] + base.centre[2] + base.size[2] / 2
        else:
            around.reserve(centre, np.add(inside, 0.1))
        for _ in range(p.pick([0, 0, 1, 3])):
            around.scatter(self._thing(_small), turn(z=p.angle()))
        span = float(np.hypot(*inside))
        distance = max(0.22, 0.55 * span) + height / 2, 1.4 * span + height / 2
        self.scene.focus = Focus(centre + np.r_[0, 0, height / 2], span / 8, distance, _FROM_ABOVE)
        return Area(self.scene, p, centre, inside)

    def _stock_shelf(
        self, centre: Vector, space: Vector, stock: list[Shape], books: list[Shape]
    ) -> None:
        p = self.p
        left, right, front = -space[0] / 2, space[0] / 2, centre[1] - space[1] / 2
        while left < right - 0.05:
            left += p.pick([0.002, 0.01, p.between(0, 0.15)])
            if books and p.chance(0.5):
                for each in [p.pick(books) for _ in range(p.count(3, 10))]:
                    left += each.size[2] + 0.0007
                    if left < right:
                        y = front + each.size[1] / 2 + p.between(0.01, 0.025)
                        spot = left - each.size[2] / 2, y, centre[2]
                        self.scene.stand(each, spot, turn(y=QUARTER))
                continue
            goods = p.pick(stock)
            upright = goods.solids[0].form == "cylinder"
            lying = turn() if upright else p.pick([turn(QUARTER, QUARTER), p.pick(LYING)])
            extent = np.abs(lying) @ goods.size
            wide = (extent[0] + 0.005) * p.count(1, 5)
            deep = min(space[1] - 0.03, (extent[1] + 0.005) * p.count(1, 2))
            if left + wide < right and extent[1] <= deep and extent[2] < space[2]:
                middle = left + wide / 2, front + deep / 2 + p.between(0, 0.03), centre[2]
                layers = p.count(1, int(min(3, space[2] // extent[2])))
                Area(self.scene, p, middle, (wide, deep)).pack(goods, lying, layers)
                left += wide


def _small(p: Painter) -> Shape:
    return utensil(p) if p.chance(0.2) else household.oddment(p)


def _crate(p: Painter) -> Shape:
    return products.parcel(p, p.rng.uniform(0.2, 0.55, 3))
