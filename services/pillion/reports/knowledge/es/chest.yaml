# Model-written, and not clinically reviewed.
# Texto escrito por un modelo, sin revisión clínica.
title: Su radiografía de tórax
subject: Radiografía Torácica
marked_one: Marcó una cosa para que la revise un médico.
marked_several: Marcó {count} cosas para que las revise un médico.
signs:
  atelectasis:
    seen: Puede que parte de un pulmón no se llene bien de aire.
    meaning: Un pulmón puede tener menos aire tras respirar poco o estar en cama.
  cardiomegaly:
    seen: Puede que su corazón se vea ancho.
    meaning: El corazón puede verse ancho por esfuerzo, o solo por cómo se tomó la imagen.
  consolidation:
    seen: Puede haber una zona densa en un pulmón.
    meaning: Una zona se ve densa si tiene líquido en vez de aire.
  edema:
    seen: Puede haber líquido de más en los pulmones.
    meaning: Los pulmones pueden juntar líquido si el cuerpo retiene mucha agua.
  effusion:
    seen: Puede haber líquido en el espacio que rodea un pulmón.
    meaning: Se puede juntar líquido en torno a un pulmón por muchas causas.
  emphysema:
    seen: Puede que sus pulmones se vean más llenos de aire de lo usual.
    meaning: Pueden verse llenos por aire atrapado, o solo por respirar hondo.
  fibrosis:
    seen: Puede haber líneas finas en un pulmón.
    meaning: Las líneas finas pueden ser cicatrices de un mal pasado.
  hernia:
    seen: Puede haber un bulto en la parte baja del pecho.
    meaning: Un bulto ahí puede ser la parte alta del estómago.
  infiltration:
    seen: Puede haber una zona borrosa en un pulmón.
    meaning: Un pulmón puede verse borroso por líquido, por gérmenes o por tomar poco aire.
  mass:
    seen: Puede haber una sombra redonda en el pecho.
    meaning: Una sombra puede ser un bulto, o solo partes del cuerpo que se cruzan.
  nodule:
    seen: Puede haber una mancha en un pulmón.
    meaning: Las manchas son comunes, y muchas son cicatrices viejas.
  pleural_thickening:
    seen: Puede que la capa que cubre un pulmón se vea gruesa.
    meaning: Esa capa puede quedar gruesa tras un mal pasado.
  pneumonia:
    seen: Puede haber una zona turbia en un pulmón.
    meaning: Un pulmón puede verse turbio por líquido, por gérmenes o por tomar poco aire.
  pneumothorax:
    seen: Puede haber aire en el espacio que rodea un pulmón.
    meaning: Se puede escapar aire en torno a un pulmón. Un pliegue de piel puede verse igual.
caption_marked: Su radiografía. El brillo naranja muestra dónde más miró el programa. No es un borde.
caption_unmarked: Su radiografía. No hay nada marcado.
meaning: Muchas cosas cambian cómo se ve el pecho. Unas necesitan atención y otras no.
symptoms: >-
  Hay quien no nota nada. Hay quien tiene tos, fiebre o dolor de pecho. A otros les falta el aire o
  se les hinchan los tobillos.
precautions: >-
  Vaya a sus citas y evite el humo. No cambie sus medicinas por esta hoja. Si le falta el aire,
  hable con su médico antes de volar.
next: >-
  Un radiólogo, el médico que lee las imágenes, las verá todas y hará un informe. Ese informe es el
  que cuenta. Su médico lo verá con usted y le dirá si hacen falta más pruebas.
questions:
  - ¿El radiólogo está de acuerdo con la marca?
  - ¿Tiene que ver con cómo me siento?
  - ¿Necesito más pruebas?
  - ¿Cuándo sabré algo?
questions_unmarked:
  - ¿Qué vio el radiólogo?
  - ¿Qué más puede causar lo que siento?
  - ¿Cuándo sabré algo?
limits: >-
  No puede decirle la causa de una marca. No mira los huesos ni sus imágenes de antes. A menudo no
  ve las cosas pequeñas.
urgent: >-
  Diga lo que diga la prueba, llame a emergencias si le cuesta respirar o tiene un dolor de pecho
  súbito o fuerte. Llame también si tose sangre, se desmaya o tiene los labios azules.
