from typing import Any

class bpy_struct:
    def __getattr__(self, name: str) -> Any: ...

class AddonPreferences(bpy_struct): ...
class Operator(bpy_struct): ...
class Panel(bpy_struct): ...
class PropertyGroup(bpy_struct): ...

Collection = Any
Context = Any
ID = Any
LayerCollection = Any
Light = Any
Material = Any
Node = Any
NodeSocket = Any
NodeTree = Any
Object = Any
Scene = Any
UILayout = Any
ViewLayer = Any
Window = Any
World = Any
