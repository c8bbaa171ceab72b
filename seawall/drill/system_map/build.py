"""One map of every app that was drilled."""

from collections.abc import Sequence

from seawall.drill.app_drill import AppDrill
from seawall.drill.parts import part_of
from seawall.drill.system_map.alerts import add_alerts
from seawall.drill.system_map.graph import SystemMap
from seawall.drill.system_map.work import add_stand_ins, add_work


def system_map_of(drills: Sequence[AppDrill]) -> SystemMap:
    system_map = SystemMap()
    add_stand_ins(system_map, [drill.app for drill in drills])
    for drill in drills:
        add_work(system_map, drill)
    for drill in drills:
        add_alerts(system_map, drill)
    alarms = {alarm.part for alarm in system_map.alarms}
    for drill in drills:
        for resource in filter(drill.covers, drill.app.of_type(*drill.app.types)):
            part = part_of(resource)
            if part not in system_map.parts and part not in alarms:
                system_map.folded[resource.type] += 1
    return system_map
