"""glTF and USD files made from a few arrays or lines, and a way to read their materials' inputs."""

import base64
import json
import math
import tempfile
from pathlib import Path

import numpy as np
import OpenImageIO as oiio

import batchshade as bs
from batchshade.api.sources import as_group

SQUARE = np.float32([[0, 0, 0], [1, 0, 0], [1, 1, 0], [0, 1, 0]])
QUARTER_TURN = [0, 0, math.sqrt(0.5), math.sqrt(0.5)]
_COMPONENTS = {"int8": 5120, "uint8": 5121, "int16": 5122, "uint16": 5123, "uint32": 5125, "float32": 5126}
_TYPES = {1: "SCALAR", 2: "VEC2", 3: "VEC3", 4: "VEC4", 16: "MAT4"}


class Gltf:
    """A unit square whose UVs, once v is turned up, are its x and y. Tests change `members` and `primitive`."""

    def __init__(self, **members):
        self.data, self.members = b"", {"asset": {"version": "2.0"}, "bufferViews": [], "accessors": []}
        uvs = np.float32(SQUARE[:, :2] * (1, -1) + (0, 1))
        self.attributes = {"POSITION": self.accessor(SQUARE), "TEXCOORD_0": self.accessor(uvs)}
        self.primitive = {"attributes": self.attributes, "indices": self.accessor(np.uint16([0, 1, 2, 0, 2, 3]))}
        self.primitive |= {"material": 0} if "materials" in members else {}
        self.members |= {"nodes": [{"mesh": 0}], "meshes": [{"primitives": [self.primitive]}]} | members

    def view(self, data, **members):
        self.members["bufferViews"].append(
            {"buffer": 0, "byteOffset": len(self.data), "byteLength": len(data)} | members
        )
        self.data += data + bytes(-len(data) % 4)
        return len(self.members["bufferViews"]) - 1

    def accessor(self, rows, **members):
        kind = {"type": _TYPES[rows[0].size], "componentType": _COMPONENTS[rows.dtype.name], "count": len(rows)}
        self.members["accessors"].append({"bufferView": self.view(rows.tobytes())} | kind | members)
        return len(self.members["accessors"]) - 1

    def texture(self, pixels, **sampler):
        image = {"bufferView": self.view(Path(write_png("embedded.png", pixels)).read_bytes())}
        Path("embedded.png").unlink()
        index = len(self.members.setdefault("textures", []))
        for table, item in ("images", image), ("samplers", sampler), ("textures", {"source": index, "sampler": index}):
            self.members.setdefault(table, []).append(item)
        return {"index": index}

    def text(self):
        uri = "data:application/octet-stream;base64," + base64.b64encode(self.data).decode()
        return json.dumps(self.members | {"buffers": [{"byteLength": len(self.data), "uri": uri}]})

    def write(self, name="a.gltf"):
        Path(name).write_text(self.text())
        return name


def write_png(name, pixels):
    pixels = np.uint8(pixels)
    spec = oiio.ImageSpec(*pixels.shape[1::-1], pixels.shape[2], oiio.UINT8)
    spec.attribute("oiio:UnassociatedAlpha", 1)
    file = oiio.ImageOutput.create(name)
    assert file.open(name, spec) and file.write_image(pixels) and file.close()
    return name


def from_srgb(codes):
    return ((np.array(codes) / 255 + 0.055) / 1.055) ** 2.4


def inputs_at(material, engine, u=0.5, v=0.5, **userdata):
    """The values that a material gives its shading model, on a plane that faces +z."""
    batch = bs.Batch(1, u=u, v=v, N=(0, 0, 1), Ng=(0, 0, 1), dPdu=(1, 0, 0), dPdv=(0, 1, 0), userdata=userdata)
    names = [name for name in material.params if name.startswith("out_")]
    result = as_group(material).shade(batch, outputs=names, engine=engine)
    return {name.removeprefix("out_"): result[name][0] for name in names}


def usd_square(name="square", body="", header=""):
    return f"""def Mesh "{name}" ({header}) {{
        point3f[] points = [(0, 0, 0), (1, 0, 0), (1, 1, 0), (0, 1, 0)]
        int[] faceVertexCounts = [4]
        int[] faceVertexIndices = [0, 1, 2, 3]
        uniform token subdivisionScheme = "none"
        texCoord2f[] primvars:st = [(0, 0), (1, 0), (1, 1), (0, 1)] (interpolation = "vertex")
        {body}
    }}
    """


def write_usd(body, name="a.usda", header=""):
    Path(name).write_text(f"#usda 1.0\n({header})\n{body}\n")
    return name


def posed():
    joints = [{"translation": [0, 0, 4], "children": [2]}, {"rotation": QUARTER_TURN}]
    file = Gltf(nodes=[{"mesh": 0, "skin": 0, "translation": [99, 0, 0], "weights": [0.5]}, *joints])
    back = np.float32([[1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1, 0, 0, 0, -1, 1]] * 2)
    file.members["skins"] = [{"joints": [1, 2], "inverseBindMatrices": file.accessor(back)}]
    file.attributes["JOINTS_0"] = file.accessor(np.uint8([[0, 1, 0, 0]] * 4))
    file.attributes["WEIGHTS_0"] = file.accessor(np.float32([[1, 0, 0, 0], [0, 1, 0, 0], *[[0.5, 0.5, 0, 0]] * 2]))
    file.primitive["targets"] = [{"POSITION": file.accessor(np.float32([[0, 0, 2]] * 4))}]
    return file


def crowd():
    cameras = [{"type": "perspective", "perspective": {"yfov": math.pi / 2, "znear": 1, "aspectRatio": 2}}]
    file = Gltf(cameras=cameras, materials=[{"name": "red"}], scenes=[{"nodes": [0, 2]}])
    many = {"EXT_mesh_gpu_instancing": {"attributes": {"TRANSLATION": file.accessor(SQUARE[:2] * 5)}}}
    file.members["nodes"] = [
        {"name": "eye", "camera": 0, "translation": [0, 0, 3], "children": [1]},
        {"name": "many", "mesh": 0, "extensions": many},
        {"mesh": 0, "extensions": {"KHR_node_visibility": {"visible": False}}},
        {"name": "in no scene", "mesh": 0},
    ]
    return file


def binary(body):
    from pxr import Sdf

    layer = Sdf.Layer.CreateAnonymous()
    layer.ImportFromString(f"#usda 1.0\n{body}")
    with tempfile.TemporaryDirectory() as folder:
        layer.Export(file := f"{folder}/a.usdc")
        return Path(file).read_bytes()


# An L of three unit squares, which starts at a corner from which a fan would spill out, and a triangle beside it.
TWO_FACES = """def Mesh "two" (prepend apiSchemas = ["MaterialBindingAPI"]) {
    point3f[] points = [(2, 1, 0), (1, 1, 0), (1, 2, 0), (0, 2, 0), (0, 0, 0), (2, 0, 0), (4, 0, 0)]
    int[] faceVertexCounts = [6, 3]
    int[] faceVertexIndices = [0, 1, 2, 3, 4, 5, 5, 6, 0]
    uniform token subdivisionScheme = "none"
    float[] primvars:face = [10, 20] (interpolation = "uniform")
    float[] primvars:x = [2, 1, 1, 0, 0, 2, 4] (interpolation = "vertex")
    texCoord2f[] primvars:UVMap = [(0, 0), (1, 0), (2, 0)] (interpolation = "faceVarying")
    int[] primvars:UVMap:indices = [1, 1, 2, 2, 0, 0, 0, 0, 1]
    texCoord2f[] primvars:A = [(5, 6)]
    color3f[] primvars:displayColor = [(0.25, 0.5, 1)]
    rel material:binding = </wood>
    def GeomSubset "tip" (prepend apiSchemas = ["MaterialBindingAPI"]) {
        uniform token familyName = "materialBind"
        int[] indices = [1]
        rel material:binding = </iron>
    }
}
def Material "wood" {}
def Material "iron" {}
"""
CROWD = f"""
class Xform "prototype" {{ {usd_square()} }}
def Xform "near" (instanceable = true; references = </prototype>) {{
    float primvars:age = 1
    double3 xformOp:translate.timeSamples = {{1: (0, 0, 1), 9: (0, 0, 9)}}
    uniform token[] xformOpOrder = ["xformOp:translate"]
}}
def Xform "far" (instanceable = true; references = </prototype>) {{
    float primvars:age = 2
}}
def Xform "hidden" (references = </prototype>) {{
    token visibility = "invisible"
}}
def Xform "stand_in" (references = </prototype>) {{
    uniform token purpose = "proxy"
}}
def PointInstancer "scatter" {{
    double3 xformOp:translate = (0, 10, 0)
    uniform token[] xformOpOrder = ["xformOp:translate"]
    point3f[] positions = [(1, 0, 0), (2, 0, 0), (3, 0, 0)]
    int[] protoIndices = [0, 0, 0]
    int64[] invisibleIds = [1]
    rel prototypes = </scatter/leaf>
    def Xform "leaf" (references = </prototype>) {{
        float3 xformOp:scale = (2, 2, 2)
        uniform token[] xformOpOrder = ["xformOp:scale"]
    }}
}}
def Camera "eye" {{
    float focalLength = 50
    float horizontalAperture = 50
    float verticalAperture = 25
}}
def DomeLight "sky" {{}}
"""


PREVIEW = """def Material "look" {
    token inputs:set = "st"
    float inputs:rough = 0.25
    token outputs:surface.connect = </look/surface.outputs:surface>
    def Shader "surface" {
        uniform token info:id = "UsdPreviewSurface"
        color3f inputs:diffuseColor.connect = </look/graph.outputs:color>
        float inputs:roughness.connect = </look.inputs:rough>
        float inputs:opacity.connect = </look/graph/image.outputs:a>
        normal3f inputs:normal = (0, 0, 1)
    }
    def NodeGraph "graph" {
        color3f outputs:color.connect = </look/graph/image.outputs:rgb>
        def Shader "image" {
            uniform token info:id = "UsdUVTexture"
            asset inputs:file = @maps/a.png@
            token inputs:wrapS = "repeat"
            float2 inputs:st.connect = </look/graph/moved.outputs:result>
        }
        def Shader "moved" {
            uniform token info:id = "UsdTransform2d"
            float2 inputs:translation = (1.5, 0)
            float2 inputs:in.connect = </look/graph/uvs.outputs:result>
        }
        def Shader "uvs" {
            uniform token info:id = "UsdPrimvarReader_float2"
            token inputs:varname.connect = </look.inputs:set>
        }
    }
}
"""
OSL_NETWORK = """def Material "glow" {
    token outputs:osl:surface.connect = </glow/lamp.outputs:out>
    def Shader "lamp" {
        uniform token info:implementationSource = "sourceCode"
        uniform string info:osl:sourceCode = "shader lamp(color c = 0, output color half = 0) { half = c / 2; }"
        color3f inputs:c.connect = </glow/tint.outputs:result>
    }
    def Shader "tint" {
        uniform token info:implementationSource = "sourceAsset"
        uniform asset info:osl:sourceAsset = @tint.osl@
        color3f inputs:given = (1, 2, 3)
    }
}
"""
MTL = """# two materials
newmtl Material #25
Kd 0.5 0.25 1
Ns 30
Tr 0.25
map_Kd -s 2 1 -o 0.5 -clamp on maps\\a b.png
newmtl brass
\tKd 0.5
\tPm 1
\tPr 0.125
"""
