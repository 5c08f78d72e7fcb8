"""A small FMU in C, which keeps strictly to the standard: x' = v, v' = u - x, with a wall at 1."""

import subprocess
import zipfile
from pathlib import Path

import fmpy

SOURCE = """
#include <math.h>
#include <stdlib.h>
#include <string.h>
enum { X, V, DX, DV, U, X0, V0, TIME };
typedef struct { double r[8]; int stage; } S;
static void *make(void) { return calloc(1, sizeof(S)); }
static int set(S *s, unsigned *k, size_t n, double *values) {
    for (size_t i = 0; i < n; i++) {
        if (k[i] == U && !s->stage) abort();
        if (k[i] >= U) s->r[k[i]] = values[i];
    }
    return 0;
}
static int get(S *s, unsigned *k, size_t n, double *values) {
    for (size_t i = 0; i < n; i++) values[i] = s->r[k[i]];
    return 0;
}
static int rates(S *s, double *d) { d[0] = s->r[V]; d[1] = s->r[U] - s->r[X]; return 0; }
static void bounce(S *s) { if (s->r[X] >= 1 && s->r[V] > 0) s->r[V] *= -1; }
static void step(S *s, double h) {
    for (int k = 0; k < (int)(h / 0.01 + 1e-9); k++) {
        double x = s->r[X] - s->r[U], v = s->r[V];
        s->r[X] = s->r[U] + x * cos(0.01) + v * sin(0.01);
        s->r[V] = v * cos(0.01) - x * sin(0.01);
        s->r[TIME] += 0.01;
    }
}
int fmiReset(S *s) { memset(s, 0, sizeof(S)); return 0; }
int fmiEnterInitializationMode(S *s) { s->stage = 1; return 0; }
int fmiExitInitializationMode(S *s) { s->r[X] = s->r[X0]; s->r[V] = s->r[V0]; return 0; }
int fmiSetContinuousStates(S *s, double *x) { memcpy(s->r, x, 16); return 0; }
int fmiGetContinuousStates(S *s, double *x) { memcpy(x, s->r, 16); return 0; }
int fmiGetNominalsOfContinuousStates(S *s, double *x) { x[0] = x[1] = 1; return 0; }
int fmiGetEventIndicators(S *s, double *z) { *z = 1 - s->r[X]; return 0; }
"""
NAMES = {
    2: {
        "Instantiate": "void *NAME(void) { return make(); }",
        "SetReal": "int NAME(S *s, unsigned *k, size_t n, double *v) { return set(s, k, n, v); }",
        "GetReal": "int NAME(S *s, unsigned *k, size_t n, double *v) { return get(s, k, n, v); }",
        "GetDerivatives": "int NAME(S *s, double *d) { return rates(s, d); }",
        "NewDiscreteStates": "int NAME(S *s) { bounce(s); return 0; }",
        "DoStep": "int NAME(S *s, double t, double h) { step(s, h); return 0; }",
    }
}
NAMES[3] = {
    "InstantiateCoSimulation": NAMES[2]["Instantiate"],
    "InstantiateModelExchange": NAMES[2]["Instantiate"],
    "SetFloat64": NAMES[2]["SetReal"],
    "GetFloat64": NAMES[2]["GetReal"],
    "GetContinuousStateDerivatives": NAMES[2]["GetDerivatives"],
    "UpdateDiscreteStates": NAMES[2]["NewDiscreteStates"],
    "DoStep": "int NAME(S *s, double t, double h, int a, void *b, void *c, void *d, double *last)"
    "{ step(s, h); *last = s->r[TIME]; return 0; }",
}
VARIABLES = {
    "x": ('causality="output"', ""),
    "v": ('causality="output"', ""),
    "der(x)": ("", 'derivative="{x}"'),
    "der(v)": ("", 'derivative="{v}"'),
    "u": ('causality="input"', 'start="0"'),
    "x0": ('causality="parameter" variability="fixed"', 'start="0"'),
    "v0": ('causality="parameter" variability="fixed"', 'start="0"'),
    "time": ('causality="independent"', ""),
}


def description(version, interface, more):
    variables = ""
    for k, (name, (kind, real)) in enumerate(VARIABLES.items()):
        own = f'name="{name}" valueReference="{k}" {kind}'
        if version == 2:
            variables += f"<ScalarVariable {own}><Real {real.format(x=1, v=2)}/></ScalarVariable>"
        else:
            variables += f"<Float64 {own} {real.format(x=0, v=1)}/>"
    head = 'guid="g" numberOfEventIndicators="1"'
    structure = '<Derivatives><Unknown index="3"/><Unknown index="4"/></Derivatives>'
    if version == 3:
        head = 'instantiationToken="g"'
        structure = "".join(f'<ContinuousStateDerivative valueReference="{k}"/>' for k in (2, 3))
        structure += '<EventIndicator valueReference="0"/>'
    return (
        f'<fmiModelDescription fmiVersion="{version}.0" modelName="spring" {head}>'
        f'<{interface} modelIdentifier="spring" {more}/><ModelVariables>{variables}'
        f"</ModelVariables><ModelStructure>{structure}</ModelStructure></fmiModelDescription>"
    )


def build(version, interface, more=""):
    """Writes spring.fmu. Each function of the standard that it does not need does nothing."""
    prefix = f"fmi{version}"
    source = SOURCE.replace("fmi", prefix)
    for name, definition in NAMES[version].items():
        source += definition.replace("NAME", prefix + name) + "\n"
    classes = (fmpy.fmi2.FMU2Model, fmpy.fmi2.FMU2Slave, fmpy.fmi3.FMU3Model)
    for name in {name for kind in classes for name in dir(kind) if name.startswith(prefix)}:
        if f"{name}(" not in source:
            source += f"int {name}(void) {{ return 0; }}\n"
    Path("spring.c").write_text(source)
    subprocess.run(["cc", "-shared", "-fPIC", "spring.c", "-o", "spring.so", "-lm"], check=True)
    platform = fmpy.platform if version == 2 else fmpy.platform_tuple
    with zipfile.ZipFile("spring.fmu", "w") as archive:
        archive.writestr("modelDescription.xml", description(version, interface, more))
        archive.write("spring.so", f"binaries/{platform}/spring{fmpy.sharedLibraryExtension}")
