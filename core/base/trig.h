/* Trigonometry that gives the same bits everywhere, which libm does not promise. Angles are radians. */
#pragma once

double cosine(double angle);
double sine(double angle);

/* The angle of the point (x, y), from -pi to pi. */
double arctangent(double y, double x);
